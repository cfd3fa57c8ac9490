package shadow

import (
	"time"

	"golang.org/x/sys/unix"
)

// born returns when a file was made, if its file system says. Backdating a file backdates this too.
func born(name string) (time.Time, bool) {
	var about unix.Stat_t
	err := unix.Lstat(name, &about)
	return time.Unix(about.Btim.Unix()), err == nil && about.Btim.Sec > 0
}
