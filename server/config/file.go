package config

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

// readJSON decodes a file into v. A missing or empty file leaves v alone.
func readJSON(path string, v any) error {
	content, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return decode(path, content, v)
}

func decode(path, content string, v any) error {
	if strings.TrimSpace(content) == "" {
		return nil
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

func encode(v any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// update reads, changes and replaces a JSON file under a lock, so that two processes lose none of each other's
// changes. If the file does not parse or change fails, the file stays as it is.
func update[T any](path string, change func(*T) error) error {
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
	if err := readJSON(path, &v); err != nil {
		return err
	}
	if err := change(&v); err != nil {
		return err
	}
	data, err := encode(v, "  ")
	if err != nil {
		return err
	}
	return replace(path, data)
}

// replace writes a private file whole or not at all. A link, as a dotfile manager makes, stays a link.
func replace(path string, data []byte) error {
	path = realPath(path)
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := writeAndClose(temp, data); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

func writeAndClose(f *os.File, data []byte) error {
	_, err := f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
