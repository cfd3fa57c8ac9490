package stress_test

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"emend/test/harness"
)

func TestAnUnusableStoreIsNamedAndLeftAlone(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"damaged": func(path string) error {
			return os.WriteFile(path, []byte(strings.Repeat("not a database\n", 1000)), 0o600)
		},
		"newer version": func(path string) error {
			db, err := sql.Open("sqlite", path)
			if err != nil {
				return err
			}
			defer db.Close()
			_, err = db.Exec("PRAGMA user_version = 9999")
			return err
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, files{"a": "1\n"})
			turn := []string{"run", "--no-verify", "--script", p.Script(harness.Edit("a", "1", "2"), "Done."), "edit"}
			p.Run(turn...).Want(0)
			path := places(t, p)["store.db"]
			if err := spoil(path); err != nil {
				t.Fatal(err)
			}
			before, _ := os.ReadFile(path)
			for _, args := range [][]string{turn, {"accept", "--all"}, {"sessions"}, {"doctor"}} {
				p.Run(args...).Want(1, want)
			}
			if after, _ := os.ReadFile(path); string(after) != string(before) || p.Read("a") != "1\n" {
				t.Error("the store or the file was changed")
			}
		})
	}
}
