package wire

import (
	"math"

	"github.com/repnode/repnode/internal/rep"
)

// Track is a client's memory of one object's motion lanes: a ring with a row for each of the History
// ticks before the newest, whose own lanes are in the object's words.
//
// It holds low halves only, which tell all while the past is near the present. Once a lane moves further
// than stride at once, a ring of high halves follows. A Track of no length is empty.
type Track []uint16

const stride = math.MaxInt16 / History

// Lanes is an object's motion lanes at one tick.
type Lanes [rep.MaxMotionLanes]uint32

// Load takes the lanes from a row's words.
func (lanes *Lanes) Load(l *rep.Layout, words []uint32) {
	for i, m := range l.Motion {
		lanes[i] = words[m.Word]
	}
}

// Extend notes that a row's words were as they are from one tick up to, but not at, another.
func (t *Track) Extend(l *rep.Layout, words []uint32, from, to uint64) {
	n := len(l.Motion)
	if len(*t) == 0 && from < to {
		*t = append(*t, make(Track, History*n)...)
	}
	for tick := max(from, to-min(to, History)); tick < to; tick++ {
		for i, m := range l.Motion {
			t.put(n, rowOf(tick, n)+i, words[m.Word])
		}
	}
}

// Follow must be called when anything but a code has changed a row's words from those lanes.
func (t *Track) Follow(l *rep.Layout, was *Lanes, words []uint32) {
	for i := 0; i < len(l.Motion) && t.isNarrow(len(l.Motion)); i++ {
		if m := l.Motion[i]; isFar(words[m.Word]-was[i], reachOf(m)) {
			t.widen(was[:len(l.Motion)])
		}
	}
}

// reachOf returns what isFar needs for a lane. One that wraps within its low half is never far.
func reachOf(m rep.MotionLane) uint32 {
	if m.Wrap >= 16 {
		return math.MaxUint32
	}
	return 2 * stride
}

func isFar(step, reach uint32) bool { return step+stride > reach }

func rowOf(tick uint64, lanes int) int { return int(tick%History) * lanes }

// nearest returns the word with this low half that is nearest to another.
func nearest(word uint32, low uint16) uint32 { return word + uint32(int16(low-uint16(word))) }

func (t Track) isNarrow(lanes int) bool { return len(t) == History*lanes }

func (t Track) put(lanes, place int, word uint32) {
	if t[place] = uint16(word); !t.isNarrow(lanes) {
		t[History*lanes+place] = uint16(word >> 16)
	}
}

// get returns a past word of the lane that is now newest.
func (t Track) get(lanes, place int, newest uint32) uint32 {
	if t.isNarrow(lanes) {
		return nearest(newest, t[place])
	}
	return uint32(t[History*lanes+place])<<16 | uint32(t[place])
}

func (t *Track) widen(newest []uint32) {
	lows := *t
	*t = append(*t, lows...)
	for place, low := range lows {
		t.put(len(newest), place, nearest(newest[place%len(newest)], low))
	}
}
