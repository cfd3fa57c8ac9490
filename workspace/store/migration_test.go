package store

import (
	"slices"
	"testing"
)

func TestMigrationsRunOnceAndAllOrNone(t *testing.T) {
	dir, released := t.TempDir(), slices.Clip(migrations)
	defer func() { migrations = released }()
	s, err := Open(dir)
	if err == nil {
		_, err = s.CreateSession("title")
	}
	if err != nil {
		t.Fatal(err)
	}
	s.Close()
	const mark = "UPDATE sessions SET title = title || '!';"
	for _, c := range []struct {
		added []string
		want  string // "" if it must not open
	}{
		{[]string{mark, "UPDATE absent SET a = 1;"}, ""},
		{nil, "title"},
		{[]string{mark}, "title!"},
		{[]string{mark}, "title!"},
		{[]string{mark, mark, mark}, "title!!!"},
		{nil, ""},
	} {
		migrations = append(released, c.added...)
		got := ""
		if s, err = Open(dir); err == nil {
			sessions, _ := s.Sessions()
			got = sessions[0].Title
			s.Close()
		}
		if got != c.want {
			t.Fatalf("with %q: the title is %q (%v), want %q", c.added, got, err, c.want)
		}
	}
}
