// Package replay is the recording format, and the stream of ticks inside it that also feeds
// spectators. docs/replays.md describes the bytes.
//
// A recording is stored data: every version that was ever written must go on opening. So the format
// shares nothing with the wire but the schema, and is changed only under a new Version.
package replay

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"
)

// Version is the version of the format that is written.
const Version = 1

const (
	magic        = "REPNODE\x1a"
	preambleSize = len(magic) + 2*4
)

// preamble starts a file of any version. Its checksum tells a damaged version from a newer one.
func preamble(version uint32) []byte {
	return withSum(binary.LittleEndian.AppendUint32([]byte(magic), version), 0)
}

// withSum appends the checksum of some bytes, mixed with where in the file they belong, so that a block
// that is missing, repeated or out of order shows.
func withSum(b []byte, offset int64) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)^uint32(offset))
}

// Header is what a recording says of itself.
type Header struct {
	Match    string          `json:"match"`
	Started  time.Time       `json:"started"`
	TickRate int             `json:"tickRate"`
	Catalog  json.RawMessage `json:"catalog"`
}

// The kinds of block.
const (
	headerBlock = 'H'
	ticksBlock  = 'T'
	keyBlock    = 'K' // one tick that spawns all there is, for seeking
	endBlock    = 'E'
)

// blockHead comes before each block's data.
type blockHead struct {
	Kind       uint8
	Time       time.Duration // of its last tick
	Size       uint32        // compressed
	Sum, Check uint32        // of the data, and of the head up to here
}

const (
	headSize     = 1 + 8 + 3*4
	maxBlockSize = 1 << 30 // before compression
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (h blockHead) bytes(offset int64) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, h) // it has a fixed size
	return withSum(b[:headSize-4], offset)
}

// Writer writes a recording. It belongs to one goroutine.
type Writer struct {
	to                 io.Writer
	offset             int64
	ticks              []byte
	time               time.Duration
	flushedAt, keyedAt time.Duration
	packed             bytes.Buffer
	deflater           *flate.Writer
}

// keyInterval bounds how much a seek has to play through.
const keyInterval = 10 * time.Second

// NewWriter starts a recording.
func NewWriter(to io.Writer, h Header) (*Writer, error) {
	w := &Writer{to: to}
	header, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	if w.deflater, err = flate.NewWriter(nil, flate.BestSpeed); err != nil {
		return nil, err
	}
	if err = w.write(preamble(Version)); err != nil {
		return nil, err
	}
	return w, w.block(headerBlock, header)
}

// Add holds a tick from the encoder until the next Flush.
func (w *Writer) Add(tick []byte, e *Encoder) { w.ticks, w.time = append(w.ticks, tick...), e.time }

// Pending returns how long after the last Flush the newest tick is.
func (w *Writer) Pending() time.Duration { return w.time - w.flushedAt }

// Flush writes the ticks that are held, and now and then the encoder's whole state.
func (w *Writer) Flush(e *Encoder) error {
	if len(w.ticks) == 0 {
		return nil
	}
	err := w.block(ticksBlock, w.ticks)
	if w.ticks, w.flushedAt = w.ticks[:0], w.time; err == nil && w.time-w.keyedAt >= keyInterval {
		w.keyedAt = w.time
		err = w.block(keyBlock, e.keyframe(w.ticks))
	}
	return err
}

// Finish flushes, and marks the recording as whole.
func (w *Writer) Finish(e *Encoder) error {
	if err := w.Flush(e); err != nil {
		return err
	}
	return w.block(endBlock, nil)
}

// block writes a block in one call, so that a crash leaves at most the last one short.
func (w *Writer) block(kind uint8, data []byte) error {
	if len(data) > maxBlockSize {
		return fmt.Errorf("the world changes by more than %d bytes at once", maxBlockSize)
	}
	w.packed.Reset()
	w.packed.Write(make([]byte, headSize))
	w.deflater.Reset(&w.packed)
	_, err := w.deflater.Write(data)
	if err = errors.Join(err, w.deflater.Close()); err != nil {
		return err
	}
	block := w.packed.Bytes()
	head := blockHead{Kind: kind, Time: w.time, Size: uint32(len(block) - headSize), Sum: crc32.Checksum(block[headSize:], castagnoli)}
	copy(block, head.bytes(w.offset))
	return w.write(block)
}

func (w *Writer) write(b []byte) error {
	n, err := w.to.Write(b)
	w.offset += int64(n)
	return err
}
