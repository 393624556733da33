package demo

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWithoutATerminalEachStatusIsALine(t *testing.T) {
	var out strings.Builder
	screen := newConsole(&out)
	screen.status("one")
	fmt.Fprintln(screen, "news")
	screen.status("two")
	assert.Equal(t, "one\nnews\ntwo\n", out.String())
}

func TestOnATerminalEveryRowOfTheStatusIsErased(t *testing.T) {
	var out strings.Builder
	screen := &console{out: &out, width: func() int { return 4 }}
	screen.status("1 µs")
	screen.status("12 µs")
	fmt.Fprintln(screen, "news")
	screen.status("end")
	assert.Equal(t, "1 µs"+"\r\x1b[J12 µs"+"\r\x1b[A\x1b[Jnews\n"+"end", out.String())
}

func TestAStatusAboveInputLeavesWhatIsBeingTyped(t *testing.T) {
	var out strings.Builder
	screen := &console{out: &out, width: func() int { return 4 }}
	screen.statusAboveInput("one")
	screen.statusAboveInput("three")
	fmt.Fprintln(screen, "news")
	screen.statusAboveInput("end")
	assert.Equal(t, "\rone\x1b[K\n"+"\x1b7\x1b[A\rthr\x1b[K\x1b8"+"news\n"+"\rend\x1b[K\n", out.String())
}
