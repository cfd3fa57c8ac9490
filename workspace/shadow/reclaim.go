package shadow

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"emend/workspace/tree"
)

// maxIdle is how long an unused part of the cache is kept.
const maxIdle = 14 * 24 * time.Hour

// A Part is a shadow, a scratch folder, a folder of leftovers, or that of Setup.
type Part struct {
	Kind         PartKind
	Dir, Session string
	changed      time.Time
	shadows      []slot // itself, or its session's: it is in use while one is leased
}

// A PartKind says what would be lost with a Part.
type PartKind string

// The kinds.
const (
	PartCopy      PartKind = "copy"     // a shadow that can be built again
	PartPackages  PartKind = "packages" // a shadow in which a command may have installed some
	PartScratch   PartKind = "scratch"
	PartLeftovers PartKind = "leftovers"
	PartSetup     PartKind = "setup"
)

// LanePools holds a pool for each further environment in which checks run side by side.
const LanePools = "lanes"

// Parts lists those under a workspace's cache folder.
func Parts(cache string) (parts []Part) {
	pools := []string{"", CleanPool, ApartPool, ReadingPool, UnruledPool, filepath.Join(UnruledPool, CleanPool), filepath.Join(UnruledPool, ApartPool)}
	for _, group := range []string{AnnexPools, LanePools, filepath.Join(UnruledPool, LanePools)} {
		members, _ := os.ReadDir(filepath.Join(cache, group))
		for _, member := range members {
			pools = append(pools, filepath.Join(group, member.Name()))
		}
	}
	for _, pool := range pools {
		pool = filepath.Join(cache, pool)
		bySession := map[string][]slot{}
		for _, s := range slots(pool) {
			changed, l, kind := modified(s.dir), s.ledger(), PartCopy // saving the state or the ledger touches the folder
			if l.Fetched || len(l.Installs) > 0 {
				kind = PartPackages
			}
			parts, bySession[l.Session] = append(parts, Part{kind, s.dir, l.Session, changed, []slot{s}}), append(bySession[l.Session], s)
		}
		entries, _ := os.ReadDir(filepath.Join(pool, "scratch"))
		for _, entry := range entries {
			_, escaped, _ := strings.Cut(entry.Name(), "-")
			session, _ := url.PathUnescape(escaped)
			dir, kind := filepath.Join(pool, "scratch", entry.Name()), PartScratch
			if dir == Leftovers(pool, session) {
				kind = PartLeftovers
			}
			parts = append(parts, Part{kind, dir, session, modified(dir), bySession[session]})
		}
	}
	if dir := Setup(cache); !modified(dir).IsZero() { // it is locked as a shadow is, and each use touches it
		parts = append(parts, Part{PartSetup, dir, "", modified(dir), []slot{{dir: dir}}})
	}
	return parts
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// ErrInUse means that a part is leased, or has changed since it was listed.
var ErrInUse = errors.New("in use")

// Remove deletes the part, or returns ErrInUse.
func (p Part) Remove() error { return p.locked(removeAll) }

// InUse reports whether Remove would refuse.
func (p Part) InUse() bool { return p.locked(func(string) error { return nil }) != nil }

func (p Part) locked(do func(dir string) error) error {
	for _, s := range p.shadows {
		lock, _ := s.tryLock()
		if lock == nil {
			return ErrInUse
		}
		defer lock.Close()
	}
	if !modified(p.Dir).Equal(p.changed) {
		return ErrInUse
	}
	return do(p.Dir)
}

// Reclaim deletes, under a workspace's cache folder, the parts that have long been unused or that belong to deleted
// sessions, and the bases that no shadow needs.
func Reclaim(cache string, deleted ...string) (err error) {
	recent := func(s slot) bool { return time.Since(modified(s.dir)) <= maxIdle }
	for _, p := range Parts(cache) {
		if slices.Contains(deleted, p.Session) || time.Since(p.changed) > maxIdle && !slices.ContainsFunc(p.shadows, recent) {
			if failed := p.Remove(); !errors.Is(failed, ErrInUse) {
				err = errors.Join(err, failed)
			}
		}
	}
	return errors.Join(err, ReclaimForks(cache), tree.Reclaim(cache, min(1, len(slots(cache)))))
}

// ReclaimForks deletes the shadows of the forks that have ended.
func ReclaimForks(cache string) (err error) {
	for _, p := range Parts(filepath.Join(cache, ForkPool)) {
		if failed := p.Remove(); !errors.Is(failed, ErrInUse) {
			err = errors.Join(err, failed)
		}
	}
	return err
}
