// Package jsonfile reads and changes the small JSON files that people also edit by hand.
package jsonfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"emend/workspace/text"
)

const maxSize = 1 << 20

// Read decodes a file into v. A missing or empty file leaves v alone.
func Read(path string, v any) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize): // a pipe or a huge file would stall the start
		return fmt.Errorf("%s is not a regular file of at most 1 MB", path)
	}
	content, err := text.ReadFile(path)
	if err != nil {
		return err
	}
	return Decode(path, content, v)
}

// Decode is Read for a file's text. An error names the file as path, and the line if it can.
func Decode(path, content string, v any) error {
	if strings.TrimSpace(content) == "" {
		return nil
	}
	if err := Legible(content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	err := json.Unmarshal([]byte(content), v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(content[:max(syntax.Offset-1, 0)], "\n")
		return fmt.Errorf("%s:%d: not valid JSON (which has no comments or trailing commas): %w", path, line, err)
	} else if err != nil {
		return fmt.Errorf("%s does not hold the JSON object that Emend expects; repair or remove it", path)
	}
	return nil
}

// Legible refuses text in which a character was lost to decoding: a path or a rule with one would match nothing.
func Legible(content string) error {
	if before, _, lost := strings.Cut(content, "\uFFFD"); lost {
		return fmt.Errorf("line %d has a character that is not UTF-8; type it again, and save the file as UTF-8", 1+strings.Count(before, "\n"))
	}
	return nil
}

// Encode returns v and a newline, with characters such as < and & as they are.
func Encode(v any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(v)
	return bytes.ReplaceAll(out.Bytes(), []byte("\uFFFD"), []byte(`\ufffd`)), err // so that it stays Legible
}

// Update reads, changes and replaces a JSON file under a lock, so that two processes lose none of each other's
// changes. If the file does not parse or change fails, the file stays as it is.
func Update[T any](path string, change func(*T) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s, which another Emend may be writing: %w", path, err)
	}
	defer lock.Close()
	var v T
	if err := Read(path, &v); err != nil {
		return err
	}
	if err := change(&v); err != nil {
		return err
	}
	data, err := Encode(v, "  ")
	if err != nil {
		return err
	}
	if len(data) > maxSize {
		return fmt.Errorf("%s would grow to over 1 MB, so it was not changed", path)
	}
	return Replace(path, data)
}

// Replace writes a private file whole or not at all. A link, as a dotfile manager makes, stays a link.
func Replace(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
