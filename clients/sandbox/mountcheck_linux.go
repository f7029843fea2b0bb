package sandbox

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// checkMounts confirms, before the command starts, that each mount in the project is where it should be and shows what it should.
// Bubblewrap follows links, and a session that already runs there could put one in a folder's place for a moment.
func (l *layout) checkMounts(root *os.File) error {
	seen := map[uint64]bool{} // so that one mount, moved about, cannot pass for two
	for _, m := range l.mounts {
		if m.origin == "" || !isWithinAny(m.path, l.roots) {
			continue
		}
		inside, insideErr := statWithoutLinks(int(root.Fd()), "."+m.path)
		source, sourceErr := statWithoutLinks(unix.AT_FDCWD, m.source)
		isSame := inside.Ino == source.Ino && inside.Dev_major == source.Dev_major && inside.Dev_minor == source.Dev_minor
		if err := errors.Join(insideErr, sourceErr); err != nil || !isSame || inside.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 || seen[inside.Mnt_id] {
			return errors.Join(fmt.Errorf("%s changed while the sandbox was being built, so nothing was run; try again", m.path), err)
		}
		seen[inside.Mnt_id] = true
	}
	return nil
}

func statWithoutLinks(dir int, path string) (stat unix.Statx_t, _ error) {
	fd, err := openWithoutLinks(dir, path, unix.O_PATH)
	if err != nil {
		return stat, err
	}
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_MNT_ID, &stat)
	return stat, errors.Join(err, unix.Close(fd))
}
