package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"mvdan.cc/sh/v3/shell"

	"emend/workspace/text"
)

// Edit lets the user change a draft in the editor that VISUAL or EDITOR names. With neither, they type a line in its place.
func (c *Console) Edit(ctx context.Context, prompt, draft string) (string, error) {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	words, err := shell.Fields(editor, nil)
	if _, missing := exec.LookPath(editor); missing == nil {
		words, err = []string{editor}, nil // a path, whose spaces and backslashes are its own
	}
	if err != nil {
		return "", fmt.Errorf("VISUAL or EDITOR is not a command: %w", err)
	}
	if len(words) == 0 {
		line, err := c.Line(ctx, prompt)
		return cmp.Or(line, draft), err
	}
	file, err := os.CreateTemp("", "emend-*.txt")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(draft + "\n")
	if err = errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	cmd := exec.Command(words[0], append(words[1:], file.Name())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.keyboard(), os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("the editor %s failed: %w", words[0], err)
	}
	return text.ReadFile(file.Name())
}
