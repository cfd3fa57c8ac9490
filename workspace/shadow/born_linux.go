package shadow

import (
	"time"

	"golang.org/x/sys/unix"
)

// born returns when a file was made, if its file system says.
func born(name string) (time.Time, bool) {
	var about unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &about)
	return time.Unix(about.Btime.Sec, int64(about.Btime.Nsec)), err == nil && about.Mask&unix.STATX_BTIME != 0 && about.Btime.Sec > 0
}
