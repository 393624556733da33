//go:build unix

package main

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExplainAsksARunningDemo(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	dir.fail(t, "explain ada 1", "--admin must say where")
	dir.fail(t, "explain --admin 127.0.0.1:1 ada one", `OBJECT is "one"`)
	dir.fail(t, "demo --admin :0", "--admin: the admin address \":0\" is not loopback")

	demo := dir.start(t, "demo --bots 1 --actors 10")
	explain := "explain --admin " + demo.expect(t, `Inspect at (\S+)`)
	require.Eventually(t, func() bool {
		_, _, code := dir.run(t, "", explain+" bot-1 1")
		return code == 0
	}, time.Minute, 50*time.Millisecond)
	assert.Regexp(t, `^Object 1 of class "\S+" is (not )?in the scope of "bot-1" at tick \d+\.\n  \w`, dir.succeed(t, "", explain+" bot-1 1"))
	assert.Contains(t, dir.succeed(t, "", explain+" --json bot-1 999999"), `"why":"gone"`)
	dir.fail(t, explain+" ada 1", `player "ada" is not connected`)
	demo.stop(t, os.Interrupt)
}
