package replay

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// ErrDamaged is wrapped by the error for a recording whose bytes are not those that were written.
var ErrDamaged = errors.New("the recording is damaged")

// File is an open recording.
type File struct {
	Header
	Version  int
	Catalog  *rep.Catalog
	Duration time.Duration
	Size     int64
	CutOff   bool // it was never finished, as after a crash; all up to Duration is good

	file    *os.File
	buffer  *bufio.Reader
	flate   io.Reader
	scratch [4096]byte
	blocks  []storedBlock // of ticks and keyframes
	next    int
	ticks   []byte // that are left of the block before next
}

type storedBlock struct {
	blockHead
	offset int64
}

// Open opens a recording and checks all its checksums.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, buffer: bufio.NewReader(nil), flate: flate.NewReader(nil)}
	if err := f.scan(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func (f *File) scan() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	f.Size, f.CutOff = info.Size(), true
	if err = f.readPreamble(); err != nil {
		return err
	}
	for offset := int64(preambleSize); offset < f.Size; {
		if !f.CutOff {
			return damaged(offset, "it goes on after its end")
		}
		b, whole, err := f.check(offset)
		if err != nil {
			return err
		} else if !whole {
			break
		}
		if err = f.add(b); err != nil {
			return err
		}
		offset += headSize + int64(b.Size)
	}
	if f.Catalog == nil {
		return errNoHeader
	}
	return nil
}

var errNoHeader = errors.New("the recording ends before its header does")

func (f *File) readPreamble() error {
	start := make([]byte, preambleSize)
	n, err := f.file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	version := binary.LittleEndian.Uint32(start[len(magic):])
	want := preamble(version)
	named, summed := string(start[:len(magic)]) == magic, bytes.Equal(start[len(magic):], want[len(magic):])
	switch f.Version = int(version); {
	case !named && !summed:
		return errors.New("this is not a repnode recording")
	case n < preambleSize:
		return errNoHeader
	case !named || !summed:
		return damaged(0, "its start fails its checksum")
	case version != Version:
		return fmt.Errorf("the recording is of format version %d, and this repnode reads up to version %d", version, Version)
	default:
		return nil
	}
}

func (f *File) add(b storedBlock) error {
	switch {
	case (b.Kind == headerBlock) != (f.Catalog == nil):
		return damaged(b.offset, "its header is out of place")
	case b.Time < f.Duration:
		return damaged(b.offset, "its time goes back")
	case b.Kind == headerBlock:
		return f.readHeader(b)
	case b.Kind == endBlock:
		f.CutOff = false
	case b.Kind == ticksBlock || b.Kind == keyBlock:
		f.blocks, f.Duration = append(f.blocks, b), b.Time
	default:
		return damaged(b.offset, "a block is of no known kind")
	}
	return nil
}

func damaged(offset int64, what string) error {
	return fmt.Errorf("%w at byte %d: %s", ErrDamaged, offset, what)
}

// check reads the block at an offset, and reports whether the file has all of it.
func (f *File) check(offset int64) (b storedBlock, whole bool, err error) {
	if offset+headSize > f.Size {
		return b, false, nil
	}
	head := make([]byte, headSize)
	if _, err = f.file.ReadAt(head, offset); err != nil {
		return b, false, err
	}
	b.offset = offset
	if _, err = binary.Decode(head, binary.LittleEndian, &b.blockHead); err != nil || !bytes.Equal(head, b.bytes(offset)) {
		return b, false, damaged(offset, "a block's head fails its checksum")
	}
	if offset+headSize+int64(b.Size) > f.Size {
		return b, false, nil
	}
	sum := crc32.New(castagnoli)
	if _, err = io.CopyBuffer(sum, f.data(b), f.scratch[:]); err == nil && sum.Sum32() != b.Sum {
		err = damaged(offset, "a block fails its checksum")
	}
	return b, true, err
}

func (f *File) data(b storedBlock) io.Reader {
	return io.NewSectionReader(f.file, b.offset+headSize, int64(b.Size))
}

func (f *File) inflate(b storedBlock) ([]byte, error) {
	limit := int64(maxBlockSize)
	if b.Kind == headerBlock {
		limit = wire.MaxUnitSize // as for a welcome, which has the same catalog
	}
	// It is inflated twice, so that one that is too large is refused before it has cost any memory.
	size, err := io.Copy(io.Discard, io.LimitReader(f.inflater(b), limit+1))
	if err != nil {
		return nil, damaged(b.offset, err.Error())
	} else if size > limit {
		return nil, damaged(b.offset, fmt.Sprintf("a block holds more than %d bytes", limit))
	}
	data := make([]byte, size)
	if _, err = io.ReadFull(f.inflater(b), data); err != nil {
		return nil, damaged(b.offset, err.Error())
	}
	return data, nil
}

func (f *File) inflater(b storedBlock) io.Reader {
	f.buffer.Reset(f.data(b))
	_ = f.flate.(flate.Resetter).Reset(f.buffer, nil) // it cannot fail
	return f.flate
}

func (f *File) readHeader(b storedBlock) error {
	data, err := f.inflate(b)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(data, &f.Header); err == nil {
		f.Catalog, err = rep.ParseCatalog(f.Header.Catalog)
	}
	if err == nil && (len(f.Catalog.Classes) == 0 || f.TickRate < 1) {
		err = errors.New("it has no classes or no tick rate")
	}
	if err != nil {
		return damaged(b.offset, "its header: "+err.Error())
	}
	return nil
}

// Rewind goes to the last point at or before a time from which an empty State can be played.
func (f *File) Rewind(to time.Duration) (err error) {
	f.next, f.ticks = 0, nil
	for i, b := range f.blocks {
		if b.Kind == keyBlock && b.Time <= to {
			f.next = i + 1
		}
	}
	if f.next > 0 {
		f.ticks, err = f.inflate(f.blocks[f.next-1])
	}
	return err
}

// Play applies to the state each tick up to a time, and calls after, unless it is nil, after each.
func (f *File) Play(s *State, until time.Duration, after func() error) (err error) {
	for {
		for ; len(f.ticks) == 0 && f.next < len(f.blocks) && err == nil; f.next++ {
			if b := f.blocks[f.next]; b.Kind == ticksBlock {
				f.ticks, err = f.inflate(b)
			}
		}
		if err != nil || len(f.ticks) == 0 || TimeOf(f.ticks) > until {
			return err
		}
		if f.ticks, err = s.Apply(f.ticks); errors.Is(err, wire.ErrLimit) {
			return err
		} else if err != nil {
			return damaged(f.blocks[f.next-1].offset, err.Error())
		}
		if after != nil {
			if err = after(); err != nil {
				return err
			}
		}
	}
}

// playAll is Play from the start to the end, for an empty State.
func (f *File) playAll(s *State, after func() error) error {
	f.next, f.ticks = 0, nil
	return f.Play(s, f.Duration, after)
}
