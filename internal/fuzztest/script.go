package fuzztest

import (
	"bytes"
	"iter"
)

// mark begins each step. With lengths in its place, a mutation that adds or drops a byte would spoil all later steps.
const mark = "\xf5\x7e\xa9"

// Step appends a step to a script. What the verb means is up to the target.
func Step(script []byte, verb byte, data []byte) []byte {
	return append(append(append(script, mark...), verb), data...)
}

// Steps yields the verb and a copy of the data of a script's first steps. Any bytes are a script.
func Steps(script []byte, most int) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		left := most
		for step := range bytes.SplitSeq(script, []byte(mark)) {
			if len(step) == 0 {
				continue
			}
			if left--; left < 0 || !yield(step[0], bytes.Clone(step[1:])) {
				return
			}
		}
	}
}
