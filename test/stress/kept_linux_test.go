package stress_test

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/agent/evaluation"
	"emend/test/harness"
	"emend/test/testenv"
)

func TestWhatIsKeptUnderACap(t *testing.T) {
	cases := map[string]func(*testing.T, *trial){
		"the chat's history": func(t *testing.T, p *trial) {
			state := filepath.Dir(places(t, p.Project)["store.db"])
			const name = "chat-history.jsonl"
			testenv.Write(t, state, files{name: ""})
			file, err := os.OpenFile(filepath.Join(state, name), os.O_WRONLY, 0)
			if err == nil {
				defer file.Close()
				_, err = file.WriteAt([]byte(numbered(5000, "\n\"message #\"")+"\n"), huge)
			}
			if err != nil {
				t.Fatal(err)
			}
			p.Setenv("TERM=xterm", "NO_COLOR=1")
			user, device := terminal(t)
			cmd := p.command(device)
			cmd.Stdout, cmd.Stderr = device, device
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = cmd.Process.Kill() }()
			device.Close()
			c := &client{user, bufio.NewReader(user), t}
			c.after("(Tab)")
			// Each is a command, so that it need not wait for the one before. The last leaves.
			go fmt.Fprint(c, "/mode \x1b[200~"+strings.Repeat("x", 40_000)+"\x1b[201~\r/mode act\r/quit\r")
			_, _ = io.Copy(io.Discard, user)
			if err := cmd.Wait(); err != nil {
				t.Fatal(err)
			}
			p.stayedSmall(cmd)
			kept := strings.Split(strings.TrimSpace(testenv.Read(t, state, name)), "\n")
			if len(kept) != 500 || kept[0] != `"message 4502"` || kept[498] != `"/mode act"` {
				t.Errorf("%d messages were kept, from %.100s", len(kept), kept[0])
			}
		},
		"evaluations": func(t *testing.T, p *trial) {
			run := func() { p.capped(nil, "run", "--evaluation-task", "greet", "greet").Want(0) }
			list := func() []evaluation.Entry {
				return harness.JSON[[]evaluation.Entry](p.capped(nil, "evaluations", "greet", "--json").Want(0))
			}
			run()
			baseline := list()[0].ID
			p.Run("evaluations", "baseline", baseline).Want(0)
			record, _ := json.Marshal(evaluation.Record{Task: "other", Prompt: strings.Repeat("x", 60_000)})
			db, err := sql.Open("sqlite", places(t, p.Project)["evaluations.db"])
			if err == nil { // a thousand tasks with one run each, and then one with a hundred
				defer db.Close()
				_, err = db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1100)
					INSERT INTO runs (id, task, size, record) SELECT i, min(i, 1001), length(?1), ?1 FROM n`, record)
			}
			if err != nil {
				t.Fatal(err)
			}
			run()
			var most, size int
			err = db.QueryRow(`SELECT max(runs), sum(size) FROM (SELECT count(*) AS runs, sum(size) AS size FROM runs GROUP BY task)`).Scan(&most, &size)
			if err != nil || most != 5 || size < 19<<20 || size > 20<<20 {
				t.Errorf("%d bytes were kept, and %d runs of one task: %v", size, most, err)
			}
			if kept := list(); len(kept) != 2 || kept[1].ID != baseline {
				t.Errorf("the baseline was pruned: %+v", kept)
			}
		},
		"checkpoints": func(t *testing.T, p *trial) {
			testenv.Git(t, p.Dir, "init")
			for i := range 8 {
				p.Write(files{"a": fmt.Sprint(i)})
				p.Run("checkpoint").Want(0)
			}
			p.capped(nil, "checkpoint", "prune").Want(0, "Deleted 3 checkpoints")
		},
		"the search index": func(t *testing.T, p *trial) {
			if !testenv.Long() {
				t.Skip("it reads gigabytes")
			}
			// Each of these has a sketch of 32 kB, so that they would take four times the index's room.
			p.spread(8000, "dir/f#", strings.Repeat("some words\n", 48_000))
			p.Write(files{"dir/last": "the needle\n"})
			search := harness.Call("search_code", args{"pattern": "needle"})
			for _, result := range p.turn(search, search, search) {
				p.says(result, 1, "dir/last")
			}
		},
	}
	for _, name := range []string{"config/config.json", "config/keys.json", "state/trust.json"} {
		cases[name] = func(_ *testing.T, p *trial) {
			p.Setenv("EMEND_PROVIDER=gemini", "EMEND_SCRIPT=")
			p.grow("../home/emend/" + name)
			r := p.capped(nil, "run", "greet")
			r.Want(max(r.Code, 1), filepath.Base(name), "1 MB")
		}
	}
	underACap(t, cases)
}
