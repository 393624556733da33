package bots

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// echo is bots that answer a tick with its own datagrams.
type echo struct{ bytes.Buffer }

func (e *echo) Write(p []byte) (int, error) {
	_, err := e.Buffer.Write(p[1:]) // an answer has no kind
	return len(p), err
}

func TestATickCrossesThePipeWithoutAllocating(t *testing.T) {
	remote := NewRemote(new(echo), 4)
	sent := []Batch{Batch{}.Add(4095, []byte("first")), nil, Batch{}.Add(0, nil).Add(7, []byte("last"))}
	var got Batch
	var err error
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		if err = remote.Tick(time.Second, sent...); err == nil {
			got, err = remote.Answers()
		}
	}))
	require.NoError(t, err)
	byBot := map[int]string{}
	for bot, datagram := range got.All() {
		byBot[bot] = string(datagram)
	}
	assert.Equal(t, map[int]string{4095: "first", 0: "", 7: "last"}, byBot)
}

func TestServeEndsWithItsInput(t *testing.T) {
	assert.NoError(t, Serve(strings.NewReader(""), io.Discard))
	assert.ErrorContains(t, Serve(strings.NewReader("hello\n"), io.Discard), "take their input from repnode bench")
}
