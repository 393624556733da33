package wire

import (
	"encoding/binary"
	"errors"

	"github.com/repnode/repnode/pool"
)

// ErrTooLarge is what a Receiver fails with when a message is announced that is past its limit.
var ErrTooLarge = errors.New("a message is larger than the limit")

// ackRepeats is how many packets carry each piece of news, so that one loss causes no resend.
const ackRepeats = 3

// Receiver is the receiving half of a reliable channel. It holds at most a window of segments and
// one message; while nobody takes that message, the window does not move and the sender waits.
type Receiver struct {
	next   uint16
	held   uint64 // bit i stands for segment next+i
	window *[Window][]byte
	stream []byte
	start  int // of the first message in stream that is not taken
	end    int // of the message that Peek returned
	owed   int // packets that are to carry an acknowledgement
}

func (r *Receiver) accept(number uint16, data []byte) {
	r.owed = ackRepeats
	ahead := number - r.next
	if ahead >= Window || r.held>>ahead&1 != 0 {
		return
	}
	if r.window == nil {
		r.window = new([Window][]byte)
	}
	r.held |= 1 << ahead
	r.window[number%Window] = append(r.window[number%Window][:0], data...)
}

// Peek returns the next message if it is all there, or nil. It is valid until Take or Peek.
func (r *Receiver) Peek(limit int) ([]byte, error) {
	for {
		rest := r.stream[r.start:]
		size, n := binary.Uvarint(rest)
		if n < 0 || size > uint64(limit) {
			return nil, ErrTooLarge
		}
		if n > 0 && len(rest)-n >= int(size) {
			r.end = r.start + n + int(size)
			return rest[n : n+int(size)], nil
		}
		if r.held&1 == 0 {
			return nil, nil
		}
		if r.start > 0 {
			r.stream, r.start = append(r.stream[:0], rest...), 0
		}
		r.stream = append(r.stream, r.window[r.next%Window]...)
		r.next++
		r.held >>= 1
		r.owed = ackRepeats
	}
}

// Take removes the message that Peek returned.
func (r *Receiver) Take() {
	if r.start = r.end; r.start == len(r.stream) {
		r.stream, r.start = pool.Reuse(r.stream), 0
	}
}
