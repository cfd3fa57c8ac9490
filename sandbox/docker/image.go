package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
)

//go:embed Dockerfile
var dockerfile string

const defaultBase = "golang:1-trixie"

// defaultImage is named after its recipe, so that a change to either part builds a new one.
func defaultImage(base string) string {
	return fmt.Sprintf("emend-sandbox:%.6x", sha256.Sum256([]byte(dockerfile+cmp.Or(base, defaultBase))))
}

// ensureImage builds the default image, or pulls the user's, if the engine lacks it.
func (b *backend) ensureImage(ctx context.Context, engine *client.Client, progress func(string)) error {
	_, err := engine.ImageInspect(ctx, b.image)
	if err == nil {
		return nil
	}
	if client.IsErrConnectionFailed(err) {
		return b.endpoint.explain(err)
	}
	if progress == nil {
		progress = func(string) {}
	}
	if b.settings.Image != "" {
		progress("Pulling the image " + b.image)
		report, err := engine.ImagePull(ctx, b.image, image.PullOptions{})
		if err == nil {
			err = follow(report, progress)
		}
		if err != nil {
			return fmt.Errorf("cannot pull the image %s (check its name; if it needs a login, run `docker pull` first): %w", b.image, err)
		}
		return nil
	}
	base := cmp.Or(b.settings.BaseImage, defaultBase)
	progress("Building the sandbox image on " + base + ". This happens once, and takes a few minutes.")
	if err := b.build(ctx, engine, base, progress); err != nil {
		return fmt.Errorf("cannot build the sandbox image on %s (set another base, or an image of your own): %w", base, err)
	}
	return nil
}

func (b *backend) build(ctx context.Context, engine *client.Client, base string, progress func(string)) error {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := w.WriteHeader(&tar.Header{Name: "Dockerfile", Mode: 0o644, Size: int64(len(dockerfile))})
	_, writeErr := io.WriteString(w, dockerfile)
	if err := errors.Join(err, writeErr, w.Close()); err != nil {
		return err
	}
	args := map[string]*string{"BASE": &base}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} { // the engine keeps these out of the image
		if value := cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name))); value != "" {
			args[name] = &value
		}
	}
	response, err := engine.ImageBuild(ctx, &archive, build.ImageBuildOptions{Tags: []string{b.image}, BuildArgs: args, Remove: true, ForceRemove: true})
	if err != nil {
		return err
	}
	return follow(response.Body, progress)
}

// follow relays the engine's report of a build or pull. A failure arrives in it, after status 200.
func follow(report io.ReadCloser, progress func(string)) error {
	defer report.Close()
	var last string
	for decoder := json.NewDecoder(report); ; {
		var m struct {
			Stream, Status, Progress, ID string
			ErrorDetail                  *struct {
				Code    int
				Message string
			}
		}
		switch err := decoder.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.ErrorDetail != nil && m.ErrorDetail.Code != 0: // the message would only repeat the script
			return fmt.Errorf("exit code %d after: %s", m.ErrorDetail.Code, last)
		case m.ErrorDetail != nil:
			return errors.New(m.ErrorDetail.Message)
		case m.Progress != "": // a redrawn bar
			continue
		}
		for line := range strings.Lines(cmp.Or(m.Stream, m.ID+" "+m.Status)) {
			line = plain(line)
			if line != "" && !strings.HasPrefix(line, "--->") && !strings.Contains(line, "intermediate container") {
				last = line
				progress(line)
			}
		}
	}
}

// plain makes one short line of a build's output, which marks standard error in red.
func plain(line string) string {
	line = strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "").Replace(line)
	runes := []rune(strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || 0x7f <= r && r <= 0x9f }), " "))
	return string(runes[:min(len(runes), 200)])
}
