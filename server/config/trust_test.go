package config_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"emend/server/config"
	"emend/test/testenv"
)

func is(t *testing.T, want bool) func(bool, error) {
	return func(got bool, err error) {
		t.Helper()
		if got != want || err != nil {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestTrustAndConsentLeaveATrail(t *testing.T) {
	d, root := fresh(t)
	link, sub := filepath.Join(t.TempDir(), "link"), filepath.Join(root, "sub")
	must(t, errors.Join(os.Symlink(root, link), os.Mkdir(sub, 0o700)))
	is(t, false)(d.Trusted(root))
	must(t, d.Trust(link))
	is(t, true)(d.Trusted(root))
	is(t, false)(d.Trusted(sub))

	is(t, false)(d.Consented(root, "db", ""))
	must(t, d.Consent(root, "db", "serve --token hunter2"))
	is(t, true)(d.Consented(link, "db", "serve --token hunter2"))
	is(t, false)(d.Consented(root, "db", "serve --all"))
	is(t, false)(d.Consented(sub, "db", "serve --token hunter2"))

	must(t, errors.Join(d.Trust(sub), os.Remove(sub), d.Revoke(sub)))
	if folders, err := d.TrustedFolders(); err != nil || len(folders) != 1 || folders[0].Path != root || folders[0].Time.IsZero() {
		t.Errorf("%v, %v", folders, err)
	}
	must(t, d.Revoke(root))
	is(t, false)(d.Trusted(root))
	is(t, false)(d.Consented(root, "db", "serve --token hunter2"))
	if err := d.Revoke(root); !errors.Is(err, config.ErrNotTrusted) {
		t.Errorf("a second Revoke: %v", err)
	}

	var actions []string
	trail := testenv.Read(t, "", d.AuditFile())
	for line := range strings.Lines(trail) {
		var entry struct{ Action, Folder string }
		must(t, json.Unmarshal([]byte(line), &entry))
		actions = append(actions, entry.Action+strings.TrimPrefix(filepath.ToSlash(entry.Folder), filepath.ToSlash(root)))
	}
	if got := strings.Join(actions, " "); got != "trust consent trust/sub revoke/sub revoke" || strings.Contains(trail, "hunter2") {
		t.Errorf("the trail is %s", trail)
	}
	if entries, _ := os.ReadDir(root); len(entries) > 0 {
		t.Errorf("the workspace now holds %v", entries)
	}
}

func TestNoTrustWithoutItsTrail(t *testing.T) {
	d, root := fresh(t)
	must(t, os.MkdirAll(d.AuditFile(), 0o700))
	refused(t, d.Trust(root), "audit trail")
	is(t, false)(d.Trusted(root))
	refused(t, d.Trust(filepath.Join(root, "typo")), "cannot open the workspace")
}

func TestStateInsideTheWorkspaceIsRefused(t *testing.T) {
	_, root := fresh(t)
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(root, link))
	for _, home := range []string{root, filepath.Join(root, "a", "b"), filepath.Join(link, "new")} {
		t.Setenv("EMEND_HOME", home)
		d, err := config.Locate()
		must(t, err)
		_, _, err = d.Workspace(root)
		_, trustedErr := d.Trusted(root)
		for _, err := range []error{err, trustedErr, d.Trust(root), d.Consent(root, "a", "b")} {
			refused(t, err, "inside the workspace")
		}
	}
	if entries, _ := os.ReadDir(root); len(entries) > 0 {
		t.Errorf("the workspace now holds %v", entries)
	}
	d := config.Dirs{Config: root + "-c", State: root + "-s", Cache: root + "-k"}
	direct, _, err := d.Workspace(root)
	must(t, err)
	if linked, _, _ := d.Workspace(link); linked != direct {
		t.Errorf("one workspace has %s and %s", direct, linked)
	}
}

func TestLocateFollowsXDG(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("XDG is for Linux")
	}
	for name, value := range map[string]string{"EMEND_HOME": "", "HOME": "/h", "XDG_CONFIG_HOME": "/c", "XDG_CACHE_HOME": "", "XDG_STATE_HOME": "relative"} {
		t.Setenv(name, value)
	}
	if d, err := config.Locate(); d != (config.Dirs{Config: "/c/emend", State: "/h/.local/state/emend", Cache: "/h/.cache/emend"}) {
		t.Errorf("%v, %v", d, err)
	}
	t.Setenv("HOME", "")
	_, err := config.Locate()
	refused(t, err, "EMEND_HOME")
}
