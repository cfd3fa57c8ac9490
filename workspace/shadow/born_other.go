//go:build !linux && !darwin

package shadow

import "time"

// born never knows. Windows gives a new file the creation time of one that lately had its name.
func born(string) (time.Time, bool) { return time.Time{}, false }
