package search

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"emend/workspace/internal/scan"
)

const (
	gram = 4
	// A sketch has a bit for every two to four bytes of its file, within these powers of two.
	minSketch, maxSketch = 9, 18
)

// A sketch is a Bloom filter over a file's runs of four bytes. It can show that some text is not in the file.
type sketch struct {
	stamp scan.Stamp
	bits  []byte // none for a file with no such run, such as a binary one
	shift uint8
}

// hashGram takes no notice of ASCII case, so one sketch serves every kind of search.
func hashGram(b []byte) uint32 { return (binary.LittleEndian.Uint32(b) | 0x20202020) * 0x9E3779B1 }

// newSketch marks bytes in the scratch space and packs them afterwards, which is twice as fast as setting bits.
func newSketch(stamp scan.Stamp, data []byte, scratch *[]byte) *sketch {
	s := &sketch{stamp: stamp}
	if len(data) < gram {
		return s
	}
	log := min(max(bits.Len(uint(len(data)/4)), minSketch), maxSketch)
	marks := slices.Grow((*scratch)[:0], 1<<log)[:1<<log]
	*scratch = marks
	clear(marks)
	shift := uint8(32-log) & 31
	for i := 0; i+gram <= len(data); i++ {
		marks[hashGram(data[i:i+gram:i+gram])>>shift] = 1
	}
	s.bits, s.shift = make([]byte, len(marks)/8), shift
	for i := range s.bits {
		s.bits[i] = byte(binary.LittleEndian.Uint64(marks[8*i:]) * 0x0102040810204080 >> 56)
	}
	return s
}

func (s *sketch) mayHold(grams []uint32) bool {
	return len(s.bits) > 0 && !slices.ContainsFunc(grams, func(hash uint32) bool {
		at := hash >> s.shift
		return s.bits[at/8]&(1<<(at%8)) == 0
	})
}

func (s *sketch) size() int64 {
	if s == nil {
		return 0
	}
	return int64(len(s.bits))
}

// grams returns each needle's hashes, or nil if a match need not hold any that a sketch could know.
func (m *matcher) grams() (all [][]uint32) {
	for _, n := range m.needles {
		var own []uint32
		for i := 0; i+gram <= len(n.text); i++ {
			own = append(own, hashGram(n.text[i:]))
		}
		if own == nil {
			return nil
		}
		all = append(all, own)
	}
	return all
}
