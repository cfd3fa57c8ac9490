package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"emend/workspace/sqlite"
)

const maxFacts = 2000

var errFull = fmt.Errorf("memory holds its limit of %d facts: forget some first", maxFacts)

// AUTOINCREMENT keeps a forgotten fact's id from ever naming another. Both kinds of secure delete take a forgotten
// fact's words out of the file.
const schema = `
CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, project TEXT NOT NULL, text TEXT NOT NULL, created INTEGER NOT NULL);
CREATE INDEX facts_user ON facts (user);
CREATE VIRTUAL TABLE words USING fts5 (text, content=facts, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2');
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER fact_added AFTER INSERT ON facts BEGIN INSERT INTO words (rowid, text) VALUES (new.id, new.text); END;
CREATE TRIGGER fact_forgotten AFTER DELETE ON facts BEGIN INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text); END;
CREATE TABLE tokens (user TEXT PRIMARY KEY, hash BLOB NOT NULL UNIQUE, expires INTEGER NOT NULL);
PRAGMA user_version = 1;`

// A database is opened on first use.
type database struct {
	path string
	mu   sync.Mutex
	db   *sql.DB
}

func (d *database) open(ctx context.Context) (*sql.DB, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil {
		db, err := connect(ctx, d.path)
		if err != nil {
			return nil, fmt.Errorf("cannot open the memory in %s: %w", d.path, err)
		}
		d.db = db
	}
	return d.db, nil
}

func connect(ctx context.Context, path string) (*sql.DB, error) {
	db, err := sqlite.Open(path, "secure_delete(1)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	err = sqlite.Transact(ctx, db, func(tx *sql.Tx) error {
		var version int
		if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil || version == 1 {
			return err
		}
		if version > 1 {
			return errors.New("a newer Emend wrote it; upgrade")
		}
		_, err := tx.Exec(schema)
		return err
	})
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (d *database) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil {
		return nil
	}
	return d.db.Close()
}

// change runs a statement and reports whether it touched a row.
func (d *database) change(ctx context.Context, statement string, args ...any) (bool, error) {
	db, err := d.open(ctx)
	if err != nil {
		return false, err
	}
	result, err := db.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// An account is one user's part of a database. The local user is "".
type account struct {
	*database
	user string
}

func (a account) add(ctx context.Context, text, project string) (Fact, error) {
	db, err := a.open(ctx)
	if err != nil {
		return Fact{}, err
	}
	fact, created := Fact{Text: text, Project: project}, time.Now().Unix()
	err = sqlite.Transact(ctx, db, func(tx *sql.Tx) error {
		err := tx.QueryRow("SELECT id, created FROM facts WHERE user = ? AND project = ? AND text = ?", a.user, project, text).Scan(&fact.ID, &created)
		if errors.Is(err, sql.ErrNoRows) {
			err = tx.QueryRow(`INSERT INTO facts (user, project, text, created)
				SELECT ?1, ?2, ?3, ?4 WHERE (SELECT count(*) FROM facts WHERE user = ?1) < ?5 RETURNING id`, a.user, project, text, created, maxFacts).Scan(&fact.ID)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return errFull
		}
		return err
	})
	fact.Created = time.Unix(created, 0)
	return fact, err
}

func (a account) search(ctx context.Context, query, project string, limit int) ([]Fact, error) {
	// Each word is quoted, so that nothing in a query is search syntax.
	words := strings.FieldsFunc(query, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	terms := []string{`""`}
	for _, word := range words[:min(len(words), 64)] {
		term := `"` + word + `"`
		if len(word) > 3 {
			term += "*"
		}
		terms = append(terms, term)
	}
	if query == "*" {
		query = ""
	}
	// The substring test finds what the index cannot split into words, such as Japanese.
	return a.query(ctx, `WITH hits AS MATERIALIZED (SELECT rowid, rank FROM words WHERE words MATCH ?1)
		SELECT id, text, project, created FROM facts LEFT JOIN hits ON hits.rowid = id
		WHERE user = ?2 AND (?3 = '' OR project IN ('', ?3)) AND (rank IS NOT NULL OR instr(text, ?4))
		ORDER BY rank NULLS LAST, id DESC LIMIT ?5`, strings.Join(terms, " OR "), a.user, project, query, limit)
}

func (a account) list(ctx context.Context) ([]Fact, error) {
	return a.query(ctx, "SELECT id, text, project, created FROM facts WHERE user = ? ORDER BY id DESC", a.user)
}

func (a account) query(ctx context.Context, statement string, args ...any) ([]Fact, error) {
	facts := []Fact{}
	if _, err := os.Stat(a.path); errors.Is(err, fs.ErrNotExist) {
		return facts, nil
	}
	db, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var f Fact
		var created int64
		if err := rows.Scan(&f.ID, &f.Text, &f.Project, &created); err != nil {
			return nil, err
		}
		f.Created = time.Unix(created, 0)
		facts = append(facts, f)
	}
	return facts, rows.Err()
}

func (a account) forget(ctx context.Context, id string) error {
	found, err := a.change(ctx, "DELETE FROM facts WHERE user = ? AND id = ?", a.user, id)
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}
