// Package supervisor is the process that starts, reaps and kills a Box's commands. It is Emend's
// own binary, run again with Flag, and it takes everything down when its channel to Emend closes.
//
// It takes over from an init function, so that it never pays the time and memory of the other
// packages' initialisers. Go runs a package's init as soon as its imports are ready, in order of
// import path: importing fmt, strings, net or x/sys here would let the heavy ones go first.
package supervisor

// Flag is the argument that makes the binary a supervisor.
const Flag = "--emend-supervisor"
