package shadow

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"
)

// A pack holds the content of the project's files as they were synced in. When a command and the user both change a
// file, no other copy is left to merge from. One long file is much quicker to write than a second tree.
type pack struct {
	file *os.File
	size atomic.Int64
}

// A span is a place in the pack.
type span struct {
	Offset, Length int64
	Kept           bool
}

func openPack(path string) (*pack, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	p := &pack{file: file}
	p.size.Store(info.Size())
	return p, nil
}

func (p *pack) add(data []byte) (span, error) {
	length := int64(len(data))
	offset := p.size.Add(length) - length
	_, err := p.file.WriteAt(data, offset)
	return span{offset, length, err == nil}, err
}

func (p *pack) read(at span) ([]byte, error) {
	data := make([]byte, at.Length)
	_, err := p.file.ReadAt(data, at.Offset)
	return data, err
}

// compact drops old versions once they outweigh the rest, by sliding the live spans down in order.
func (p *pack) compact(records map[string]*record) error {
	var live []*span
	var needed int64
	for _, r := range records {
		if r.Base.Kept {
			if r.Base.Length > 0 && r.Base.Offset+r.Base.Length > p.size.Load() {
				return io.ErrUnexpectedEOF
			}
			live = append(live, &r.Base)
			needed += r.Base.Length
		}
	}
	if p.size.Load() <= 2*needed+1<<20 {
		return nil
	}
	slices.SortFunc(live, func(a, b *span) int { return cmp.Compare(a.Offset, b.Offset) })
	p.size.Store(0)
	for _, at := range live {
		data, err := p.read(*at)
		if err != nil {
			return err
		}
		if *at, err = p.add(data); err != nil {
			return err
		}
	}
	return p.file.Truncate(needed)
}
