//go:build unix

package relocated

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emend/sandbox"
	"emend/sandbox/internal/credentials"
	"emend/sandbox/internal/layout"
	"emend/sandbox/internal/mounts"
)

// inherit copies above the shadow the files that choose versions from above the project. It returns the copies, and
// the files themselves where they are above the shadow too and hold no login: some programs read every one.
func inherit(l *layout.Layout, spec sandbox.Spec) (readable []string, err error) {
	above := filepath.Dir(spec.Shadow)
	list := filepath.Join(spec.Layers, "inherited")
	last, _ := os.ReadFile(list)
	for name := range strings.FieldsSeq(string(last)) {
		_ = os.Remove(filepath.Join(above, name))
	}
	var names []string
	for _, path := range l.Inherited {
		dir, name := filepath.Split(path)
		if filepath.Base(dir) == ".cargo" {
			dir, name = filepath.Dir(filepath.Dir(path)), filepath.Join(".cargo", name)
		}
		end, original, ok := settingsAt(spec, path)
		if !ok {
			continue
		}
		content := credentials.WithoutLogins(original)
		if dir = filepath.Clean(dir); mounts.Within(spec.Shadow, dir) && slices.Equal(content, original) {
			readable = append(readable, end)
		}
		// Cargo would add its own folder's settings to themselves.
		if !mounts.Within(spec.Workspace, dir) || dir == filepath.Dir(l.Home.Path("$CARGO_HOME")) && filepath.Dir(name) == ".cargo" {
			continue
		}
		copied := filepath.Join(above, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(copied), 0o700), os.WriteFile(copied, content, 0o600))
		readable, names = append(readable, copied), append(names, name)
	}
	return readable, errors.Join(err, os.WriteFile(list, []byte(strings.Join(names, "\n")), 0o600))
}
