package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/testenv"
	"emend/workspace/git"
)

func TestCommitNamesWhatGitWasToldToOverlook(t *testing.T) {
	for name, layout := range layouts() {
		t.Run(name, func(t *testing.T) {
			dir := layout(t)
			identify(t)
			testenv.Git(t, dir, "add", ".")
			testenv.Git(t, dir, "commit", "--allow-empty", "-qm", "Both")
			testenv.Git(t, dir, "update-index", "--skip-worktree", "a")
			testenv.Git(t, dir, "update-index", "--assume-unchanged", "b")
			testenv.Write(t, dir, files{"a": "changed", "b": "changed", "c": "new"})
			for _, all := range []bool{false, true} {
				plan, err := git.Commits{Root: dir}.Plan(t.Context(), []string{"a", "b", "c"}, all)
				must(t, err)
				equal(t, "the files", plan.Files, []git.PlannedFile{{Path: "c", Status: "added", Named: true}})
				equal(t, "left out", plan.Skipped, []git.Skipped{
					{Path: "a", Reason: "is marked skip-worktree in git"}, {Path: "b", Reason: "is marked assume-unchanged in git"},
				})
			}
		})
	}
}

func TestAnotherCommitDuringAHookIsNotTakenForOurs(t *testing.T) {
	for _, status := range []string{"0", "1"} {
		dir := repository(t, files{"a": "a", "b": "b"})
		identify(t)
		testenv.Write(t, dir, files{"a": "the session's", "b": "the user's"})
		script(t, dir, ".git/hooks/pre-commit", "unset GIT_INDEX_FILE; git commit -qnm Mine b; exit "+status)
		plan, err := git.Commits{Root: dir}.Plan(t.Context(), []string{"a"}, false)
		must(t, err)
		if id, err := plan.Commit(t.Context(), "Ours", nil, nil); id != "" || err == nil || !strings.Contains(err.Error(), "HEAD moved") {
			t.Errorf("got the commit %q and the error %v", id, err)
		}
		equal(t, "the status", testenv.Git(t, dir, "status", "--short"), " M a\n")
	}
}

func TestAnIgnoredWorkspaceGetsNoEmptyCheckpoint(t *testing.T) {
	top := repository(t, files{".gitignore": "play/\n", "picky/.gitignore": "*\n!.gitignore\n", "play/one/a": "a"})
	for _, rel := range []string{"play", "play/one"} {
		_, err := git.Checkpoints{Root: filepath.Join(top, rel)}.Create(t.Context(), "")
		if err == nil || !strings.Contains(err.Error(), "git init") {
			t.Errorf("in %s: %v", rel, err)
		}
	}
	_, err := git.Checkpoints{Root: filepath.Join(top, "picky")}.Create(t.Context(), "")
	must(t, err)
}

func TestRestoreLeavesARepositoryThatCameSince(t *testing.T) {
	dir := withSubmodule(t, files{"a": "a"})
	testenv.Git(t, dir, "submodule", "deinit", "-q", "lib")
	checkpoints := git.Checkpoints{Root: dir}
	_, err := checkpoints.Create(t.Context(), "")
	must(t, err)
	testenv.Git(t, dir, "submodule", "update", "-q", "--init")
	testenv.Git(t, dir, "worktree", "add", "-q", "side")
	testenv.Write(t, dir, files{"side/work": "not committed", "new": "n"})
	must(t, os.Remove(filepath.Join(dir, "top")))
	restore, err := checkpoints.PlanRestore(t.Context(), 1)
	must(t, err)
	equal(t, "the changes", restore.Changes, []git.FileChange{
		{Path: "new", Before: []byte("n"), Delete: true}, {Path: "top", After: []byte("top"), Mode: 0o644, Create: true},
	})
	const why = "is another repository, of which the checkpoint holds nothing"
	equal(t, "left alone", restore.Skipped, []git.Skipped{{Path: "side/", Reason: why}, {Path: "lib/", Reason: why}})
}
