package git

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Checkpoints keeps snapshots of one workspace's files on hidden refs. It needs no git identity, and leaves the index,
// HEAD and branches alone. Each linked worktree and each workspace within a repository has its own numbers.
type Checkpoints struct {
	Root string
	// Secret, if set, picks the untracked files that are never saved, and so never restored or removed.
	Secret func(rel string) bool
}

// A Checkpoint is one snapshot.
type Checkpoint struct {
	Number int       `json:"number"`
	Label  string    `json:"label"`
	Time   time.Time `json:"time"`
	Ref    string    `json:"ref"`
	Files  int       `json:"files"`
	// Skipped names the files that were too large or secret to save.
	Skipped []Skipped `json:"skipped,omitempty"`

	ignored []string
}

// A note is the body of a checkpoint's commit message.
type note struct {
	Label   string    `json:"label"`
	Files   int       `json:"files"`
	Skipped []Skipped `json:"skipped,omitempty"`
	// Ignored tells a file that was left out from one created since, even after the ignore rules have changed.
	Ignored []string `json:"ignored,omitempty"`
}

// namespace returns the prefix of this workspace's refs. Git's own per-worktree refs would do, except that gc in
// another worktree discards their objects.
func (c Checkpoints) namespace() (Layout, string, error) {
	layout, ok := Locate(c.Root)
	if !ok {
		return layout, "", ErrNoRepository
	}
	worktree, _ := filepath.Rel(layout.Common, layout.Dir)
	folder, _ := filepath.Rel(layout.Top, c.Root)
	key := sha256.Sum256([]byte(filepath.ToSlash(worktree + "\x00" + folder)))
	return layout, fmt.Sprintf("refs/emend/checkpoints/%x/", key[:4]), nil
}

// Create saves the files on disk that git does not ignore, byte for byte, those of submodules included.
func (c Checkpoints) Create(ctx context.Context, label string) (Checkpoint, error) {
	layout, namespace, err := c.namespace()
	if err != nil {
		return Checkpoint{}, err
	}
	if folder, _ := filepath.Rel(layout.Top, c.Root); folder != "." {
		if _, err := (call{dir: layout.Top}).line(ctx, "check-ignore", "--quiet", "./"+filepath.ToSlash(folder)); err == nil {
			return Checkpoint{}, fmt.Errorf("the repository in %s ignores this folder, so a checkpoint would hold nothing; run `git init` here first", layout.Top)
		}
	}
	found, err := c.survey(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	git := call{dir: c.Root}
	if err := hashFiles(ctx, git, found.files, true); err != nil {
		return Checkpoint{}, err
	}
	tree, err := writeTree(ctx, layout, found.files)
	if err != nil {
		return Checkpoint{}, err
	}
	label = strings.Join(strings.Fields(label), " ")
	body, err := json.Marshal(note{Label: label, Files: len(found.files), Skipped: found.skipped, Ignored: found.ignored})
	if err != nil {
		return Checkpoint{}, err
	}
	commit, err := git.with("GIT_AUTHOR_NAME=Emend", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=Emend", "GIT_COMMITTER_EMAIL=").
		reading("Emend checkpoint\n\n"+string(body)+"\n").line(ctx, "commit-tree", "--no-gpg-sign", tree)
	if err != nil {
		return Checkpoint{}, err
	}
	var taken error
	for tried := 0; ; {
		existing, err := c.List(ctx)
		if err != nil {
			return Checkpoint{}, err
		}
		number := 1
		if len(existing) > 0 {
			number = existing[len(existing)-1].Number + 1
		}
		if number == tried {
			return Checkpoint{}, taken
		}
		// The empty old value makes this fail if another process took the number first.
		ref := namespace + strconv.Itoa(number)
		if _, taken = git.setting("core.filesRefLockTimeout=5000").line(ctx, "update-ref", ref, commit, ""); taken == nil {
			return Checkpoint{Number: number, Label: label, Time: time.Now(), Ref: ref, Files: len(found.files), Skipped: found.skipped}, nil
		}
		tried = number
	}
}

func writeTree(ctx context.Context, layout Layout, files []*file) (string, error) {
	index, remove, err := scratchIndex(layout)
	if err != nil {
		return "", err
	}
	defer remove()
	var entries strings.Builder
	for _, f := range files {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", f.mode, f.id, f.path)
	}
	git := call{dir: layout.Top}.with("GIT_INDEX_FILE=" + index).setting("core.splitIndex=false").setting("core.sparseCheckout=false")
	if _, err := git.reading(entries.String()).bytes(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return git.line(ctx, "write-tree")
}

// List returns the checkpoints, oldest first.
func (c Checkpoints) List(ctx context.Context) ([]Checkpoint, error) {
	_, namespace, err := c.namespace()
	if err != nil {
		return nil, err
	}
	out, err := call{dir: c.Root}.bytes(ctx, "for-each-ref", "--format=%(refname) %(committerdate:unix) %(contents:body)", namespace)
	if err != nil {
		return nil, err
	}
	var list []Checkpoint
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(line, " ", 3)
		number, err := strconv.Atoi(path.Base(fields[0]))
		var n note
		if len(fields) < 3 || err != nil || json.Unmarshal([]byte(fields[2]), &n) != nil {
			continue
		}
		seconds, _ := strconv.ParseInt(fields[1], 10, 64)
		list = append(list, Checkpoint{
			Number: number, Label: n.Label, Time: time.Unix(seconds, 0), Ref: fields[0],
			Files: n.Files, Skipped: n.Skipped, ignored: n.Ignored,
		})
	}
	slices.SortFunc(list, func(a, b Checkpoint) int { return a.Number - b.Number })
	return list, nil
}

// DefaultKeep is how many checkpoints a user keeps who prunes without giving a number.
const DefaultKeep = 5

// Prune deletes all but the newest keep checkpoints and returns those it deleted. Git's own gc frees their space.
func (c Checkpoints) Prune(ctx context.Context, keep int) ([]Checkpoint, error) {
	if keep < 0 {
		return nil, fmt.Errorf("cannot keep %d checkpoints; give 0 or more", keep)
	}
	list, err := c.List(ctx)
	if err != nil || len(list) <= keep {
		return nil, err
	}
	old := list[:len(list)-keep]
	var orders strings.Builder
	for _, checkpoint := range old {
		fmt.Fprintf(&orders, "delete %s\n", checkpoint.Ref)
	}
	if _, err := (call{dir: c.Root}).reading(orders.String()).bytes(ctx, "update-ref", "--stdin"); err != nil {
		return nil, err
	}
	return old, nil
}
