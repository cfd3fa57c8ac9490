//go:build unix

package console

import "os"

const terminalDevice = "/dev/tty"

func obeysEscapes(*os.File) bool { return true }
