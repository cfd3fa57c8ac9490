package process

import (
	"io"
	"os"

	"emend/sandbox"
)

// Pipes connect a command on this machine.
type Pipes struct {
	Stdin, Stdout, Stderr *os.File // the command's ends
	Input                 *os.File

	marker  string
	streams map[*os.File]*Stream
}

// NewPipes starts passing on what is written to Stdout and Stderr. Call Flush or Close.
func NewPipes(c sandbox.Command) (p *Pipes, err error) {
	p = &Pipes{marker: NewMarker(), streams: map[*os.File]*Stream{}}
	output, errs := Serial(c.Output, c.Errors)
	if p.Stdin, p.Input, err = os.Pipe(); err == nil {
		p.Stdout, err = p.pump(output)
		p.Stderr = p.Stdout
	}
	if err == nil && errs != nil {
		p.Stderr, err = p.pump(errs)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Pipes) pump(out io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stream := NewStream(out, p.marker)
	p.streams[w] = stream
	go func() {
		// Reading goes on after Flush, or a server left in the background would die of SIGPIPE.
		_, _ = io.Copy(stream, r)
		stream.End()
		_ = r.Close()
	}()
	return w, nil
}

// Flush delivers what the command wrote before it ended.
func (p *Pipes) Flush() {
	for w := range p.streams {
		go func() {
			_, _ = w.WriteString(p.marker + "\n")
			_ = w.Close()
		}()
	}
	for _, stream := range p.streams {
		stream.Flush()
	}
}

// Close releases the pipes of a command that did not start.
func (p *Pipes) Close() {
	for _, f := range []*os.File{p.Stdin, p.Stdout, p.Stderr, p.Input} {
		_ = f.Close()
	}
}
