package store_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"emend/test/testenv"
	"emend/workspace/store"
)

// TestMain lets the test binary stand in for other Emend processes.
func TestMain(m *testing.M) {
	dir := os.Getenv("STORE_CHILD_DIR")
	if dir == "" {
		testenv.Main(m)
	}
	fmt.Println("ready")
	input := bufio.NewReader(os.Stdin)
	must(input.ReadString('\n'))
	s := must(store.Open(dir))
	switch job, session, _ := strings.Cut(os.Getenv("STORE_CHILD_JOB"), " "); job {
	case "append":
		if session == "" {
			session = must(s.CreateSession("child")).ID
		}
		for range 25 {
			must(s.Append(session, store.Event{Type: "step"}))
		}
	case "lock":
		release := must(s.LockTurn(session, "the child"))
		defer release()
		must(io.ReadAll(input))
	}
	s.Close()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// child returns a process that does its job once start is called.
func child(t *testing.T, dir, job string) (cmd *exec.Cmd, start func()) {
	cmd = exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{"HOME=" + t.TempDir(), "STORE_CHILD_DIR=" + dir, "STORE_CHILD_JOB=" + job, testenv.WatchRaces(t)}
	cmd.Stderr = os.Stderr
	input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	must(bufio.NewReader(output).ReadString('\n'))
	return cmd, func() { must(io.WriteString(input, "go\n")) }
}

func open(t testing.TB) (s *store.Store, dir, session string) {
	dir = filepath.Join(t.TempDir(), "état 100% #1")
	s = must(store.Open(dir))
	t.Cleanup(func() { s.Close() })
	return s, dir, must(s.CreateSession("first")).ID
}

func TestSessions(t *testing.T) {
	s, dir, first := open(t)
	second := must(s.CreateSession("second"))
	must(s.Append(first, store.Event{Type: "a"}))
	check(s.SetTitle(first, "renamed"))
	if all := must(s.Sessions()); len(all) != 2 || all[0].Title != "renamed" || all[1] != second {
		t.Errorf("sessions = %v", all)
	}
	if _, err := s.Session("2"); err == nil || errors.Is(err, store.ErrNotFound) {
		t.Errorf("ambiguous prefix: %v", err)
	}
	check(s.DeleteSession(first))
	if got := must(s.Session("2")); got != second {
		t.Errorf("by prefix = %v", got)
	}
	for _, id := range []string{first, "", "%"} {
		if _, err := s.Session(id); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Session(%q): %v", id, err)
		}
	}
	if _, err := s.Append(first, store.Event{Type: "late"}); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("append to a deleted session: %v", err)
	}
	for _, entry := range must(os.ReadDir(dir)) {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", entry.Name(), mode)
		}
	}
}

func TestTheFirstAnswerWins(t *testing.T) {
	s, _, id := open(t)
	must(s.Append(id, store.Event{Type: "ask", Data: []byte{0, 0xff}}, store.Event{Type: "answer", Key: "q1"}))
	if _, err := s.Append(id, store.Event{Type: "note"}, store.Event{Type: "answer", Key: "q1"}); !errors.Is(err, store.ErrDuplicate) {
		t.Fatalf("second answer: %v", err)
	}
	if next := must(s.Append(id, store.Event{Type: "end"})); next[0].Seq != 3 {
		t.Errorf("the refused events left a gap: seq %d", next[0].Seq)
	}
	if got := must(s.Events(id, 0, "ask", "end")); len(got) != 2 || !bytes.Equal(got[0].Data, []byte{0, 0xff}) || got[1].Session != id {
		t.Errorf("events = %v", got)
	}
	if got := must(s.Last(id, "ask", "answer")); got.Key != "q1" || got.Seq != 2 {
		t.Errorf("last = %v", got)
	}
	if _, err := s.Last(id, "note"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("last of none: %v", err)
	}
}

func TestBlobsLastAsLongAsTheirReferences(t *testing.T) {
	s, _, first := open(t)
	second := must(s.CreateSession("")).ID
	own, shared := must(s.PutBlob(first, []byte("own"))), must(s.PutBlob(first, nil))
	must(s.PutBlob(second, nil))
	put := func(content string) string {
		hash := store.Hash([]byte(content))
		check(s.Update(func(tx *store.Tx) error {
			return tx.Put(store.Record{Kind: "draft", Session: first, Key: "f"}, map[string][]byte{hash: []byte(content)})
		}))
		return hash
	}
	expect := func(want map[string]bool) {
		t.Helper()
		for hash, kept := range want {
			if _, err := s.Blob(hash); (err == nil) != kept {
				t.Errorf("blob %.8s: kept should be %v, got %v", hash, kept, err)
			}
		}
	}
	replaced, current := put("one"), put("two")
	expect(map[string]bool{own: true, shared: true, replaced: false, current: true})
	check(s.DeleteSession(first))
	expect(map[string]bool{own: false, shared: true, current: false})
}

func TestEightProcessesShareAFreshStore(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	var children []*exec.Cmd
	var starts []func()
	for range 8 {
		cmd, start := child(t, dir, "append")
		children, starts = append(children, cmd), append(starts, start)
	}
	for _, start := range starts {
		start()
	}
	for _, cmd := range children {
		check(cmd.Wait())
	}
	s := must(store.Open(dir))
	defer s.Close()
	total := 0
	for _, session := range must(s.Sessions()) {
		total += len(must(s.Events(session.ID, 0)))
	}
	if total != 8*25 {
		t.Errorf("%d events stored", total)
	}
	check(s.Check())
}

func TestWatchSeesAnotherProcess(t *testing.T) {
	s, dir, id := open(t)
	ctx, cancel := context.WithCancel(t.Context())
	ticks := s.Watch(ctx)
	cmd, start := child(t, dir, "append "+id)
	start()
	testenv.Wait(t, "a tick after the last event", func() bool {
		select {
		case <-ticks:
			return len(must(s.Events(id, 0))) == 25
		default:
			return false
		}
	})
	check(cmd.Wait())
	cancel()
	for range ticks {
	}
}

func TestATurnLockEndsWithItsProcess(t *testing.T) {
	s, dir, id := open(t)
	cmd, start := child(t, dir, "lock "+id)
	start()
	testenv.Wait(t, "the child's lock", func() bool { _, busy := s.Holder(id); return busy })
	var busy *store.BusyError
	if err := s.DeleteSession(id); !errors.As(err, &busy) || busy.Holder != "the child" {
		t.Errorf("deleting a busy session: %v", err)
	}
	check(cmd.Process.Kill())
	_ = cmd.Wait()
	defer must(s.LockTurn(id, "us"))()
	if _, err := s.LockTurn(id, "us again"); !errors.As(err, &busy) || busy.Holder != "us" {
		t.Errorf("a second turn in one process: %v", err)
	}
}

func TestAskingForTheHolderNeverBlocksATurn(t *testing.T) {
	s, _, id := open(t)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 500 {
			s.Holder(id)
		}
	}()
	for range 200 {
		release, err := s.LockTurn(id, "us")
		if err != nil {
			t.Error(err)
			break
		}
		release()
	}
	<-done
}

func TestUnusableStoresAreLeftAlone(t *testing.T) {
	for want, spoil := range map[error]func(path string){
		store.ErrDamaged: func(path string) { check(os.WriteFile(path, bytes.Repeat([]byte("junk"), 2048), 0o600)) },
		store.ErrNewer: func(path string) {
			db := must(sql.Open("sqlite", path))
			must(db.Exec("PRAGMA user_version = 999"))
			db.Close()
		},
	} {
		dir := t.TempDir()
		must(store.Open(dir)).Close()
		spoil(filepath.Join(dir, "store.db"))
		before := testenv.Read(t, dir, "store.db")
		if _, err := store.Open(dir); !errors.Is(err, want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want %v", err, want)
		}
		if testenv.Read(t, dir, "store.db") != before {
			t.Errorf("%v, and Open changed it", want)
		}
	}
}

func TestAFlippedBitInABlobIsCaught(t *testing.T) {
	s, dir, id := open(t)
	hash := must(s.PutBlob(id, []byte("precious")))
	s.Close()
	testenv.Write(t, dir, map[string]string{"store.db": strings.ReplaceAll(testenv.Read(t, dir, "store.db"), "precious", "precIous")})
	s = must(store.Open(dir))
	defer s.Close()
	if _, err := s.Blob(hash); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkOpen(b *testing.B) {
	b.Run("fresh", func(b *testing.B) {
		for b.Loop() {
			s := must(store.Open(b.TempDir()))
			b.StopTimer()
			s.Close()
			b.StartTimer()
		}
	})
	b.Run("existing", func(b *testing.B) {
		dir := b.TempDir()
		for b.Loop() {
			must(store.Open(dir)).Close()
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	s, _, id := open(b)
	for b.Loop() {
		must(s.Append(id, store.Event{Type: "step", Data: make([]byte, 300)}))
	}
}

func BenchmarkRead10000Events(b *testing.B) {
	s, _, id := open(b)
	events := make([]store.Event, 10000)
	for i := range events {
		events[i] = store.Event{Type: "step", Data: make([]byte, 300)}
	}
	must(s.Append(id, events...))
	b.Run("all", func(b *testing.B) {
		for b.Loop() {
			must(s.Events(id, 0))
		}
	})
	b.Run("by type", func(b *testing.B) {
		for b.Loop() {
			must(s.Events(id, 0, "ask", "answer"))
			must(s.Last(id, "ask", "step"))
		}
	})
}
