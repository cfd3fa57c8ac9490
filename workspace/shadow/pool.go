package shadow

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"emend/workspace/space"
)

// poolSize is how many shadows of a workspace are kept. More are made when needed, and deleted after use.
const poolSize = 3

// A slot is one place in the pool.
type slot struct {
	dir    string
	number int
}

func slotAt(cache string, number int) slot {
	return slot{filepath.Join(cache, "shadows", strconv.Itoa(number)), number}
}

func (s slot) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// tryLock returns nil if the slot is leased. The lock file is never deleted, or two processes could each hold one.
func (s slot) tryLock() (*flock.Flock, error) {
	lock := flock.New(s.dir + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return lock, nil
}

func slots(cache string) []slot {
	entries, _ := os.ReadDir(filepath.Join(cache, "shadows"))
	var found []slot
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			found = append(found, slotAt(cache, number))
		}
	}
	return found
}

// Lease takes a shadow from the workspace's pool until Close or the end of the process. It prefers the one that the
// session had last, and spares those that hold another session's dependencies.
func Lease(o Options) (*Shadow, error) {
	if o.Outside == nil {
		o.Outside = func(string) map[string]string { return nil }
	}
	if o.Detach == nil {
		o.Detach = func(string) {}
	}
	if err := os.MkdirAll(filepath.Join(o.Cache, "shadows"), 0o700); err != nil {
		return nil, space.Explain(o.Cache, fmt.Errorf("cannot make the folder in which commands run: %w", err))
	}
	var own, plain, last []slot
	for _, candidate := range slots(o.Cache) {
		switch ledger := candidate.ledger(); {
		case ledger.Session == o.Session:
			own = append(own, candidate)
		case len(ledger.Installs) == 0:
			plain = append(plain, candidate)
		default:
			last = append(last, candidate)
		}
	}
	for number := range poolSize {
		if candidate := slotAt(o.Cache, number); !slices.Contains(last, candidate) {
			plain = append(plain, candidate)
		}
	}
	order := slices.Concat(own, plain, last)
	for i := 0; ; i++ {
		candidate := slotAt(o.Cache, poolSize+i-len(order))
		if i < len(order) {
			candidate = order[i]
		}
		lock, err := candidate.tryLock()
		if err != nil {
			return nil, space.Explain(o.Cache, fmt.Errorf("cannot lock %s: %w", candidate.dir, err))
		}
		if lock == nil {
			continue
		}
		s := &Shadow{options: o, slot: candidate, lock: lock, nested: nesting(o), made: set{}, tidied: set{}, told: set{}}
		if err := s.takeOver(); err != nil {
			s.close()
			err = space.Explain(o.Cache, fmt.Errorf("cannot prepare %s, which is safe to delete: %w", candidate.dir, err))
			return nil, errors.Join(err, lock.Unlock())
		}
		return s, nil
	}
}

// takeOver clears away whatever of the last lease this one must not see.
func (s *Shadow) takeOver() error {
	previous := s.slot.ledger()
	own := previous.Session == s.options.Session
	installed := len(previous.Installs) > 0
	if previous.Fetched && !own {
		return s.forgetInstalls()
	}
	if installed && !own || s.load() != nil {
		if installed {
			if own {
				s.notes = append(s.notes, dropped("the sandbox was rebuilt", previous))
			}
			return s.forgetInstalls()
		}
		if err := s.clear(); err != nil {
			return err
		}
	}
	s.unchecked = true
	if !own {
		s.foreign = true
		s.ExpireCommits()
		previous = ledger{Session: s.options.Session}
	}
	return s.slot.save(previous) // its time is also that of the last use
}

// Scratch returns the path of a session's scratch folder, which may not exist yet.
func Scratch(cache, session string) string {
	return filepath.Join(cache, "scratch", "session-"+url.PathEscape(session))
}

// Leftovers returns the folder that holds the copies of a session's leftovers. It expires as a scratch folder does.
func Leftovers(cache, session string) string {
	return filepath.Join(cache, "scratch", "left-"+url.PathEscape(session))
}

// Runs returns the folder that holds the remembered results of checks.
func Runs(cache string) string { return filepath.Join(cache, "runs") }

// Setup returns the folder in which remote sandboxes keep what the set-up command has installed.
func Setup(cache string) string { return filepath.Join(cache, "installed") }

// These folders, in the workspace's cache, hold the pools in which no agent's command runs: for checks of the draft,
// and of other versions. UnruledPool has the same two again, for the user's own checks.
const CleanPool, ApartPool, UnruledPool = "checks", "baseline", "unruled"

// ReadingPool is the one for agents that only read.
const ReadingPool = "reading"

// ForkPool holds the shadows of forked drafts, and has the same pools again. None of them outlasts its lease.
const ForkPool = "forks"

// AnnexPools holds a pool for each program that runs beside the agent, such as a language server.
const AnnexPools = "annexes"

// removeAll also deletes folders that a command or an overlay left without write permission.
func removeAll(dir string) error {
	root, err := os.OpenRoot(filepath.Dir(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return removeIn(root, filepath.Base(dir))
}

func removeIn(root *os.Root, rel string) error {
	if root.RemoveAll(rel) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), rel, func(below string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(below, 0o700)
		}
		return nil
	})
	return root.RemoveAll(rel)
}
