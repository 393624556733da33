//go:build unix

package hello_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type process struct {
	*exec.Cmd
	output *bufio.Scanner
}

// start runs a program until the test ends. The time limit turns a hang into a failure.
func start(t *testing.T, path string, args ...string) process {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	cmd := exec.CommandContext(ctx, path, args...)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed, or waited for already
	})
	return process{cmd, bufio.NewScanner(output)}
}

// expect skips output up to a match of the pattern, and returns the match.
func (p process) expect(t *testing.T, pattern string) string {
	t.Helper()
	for re := regexp.MustCompile(pattern); p.output.Scan(); {
		if match := re.FindString(p.output.Text()); match != "" {
			return match
		}
	}
	require.FailNow(t, "missing output", "%s never printed %s", p.Path, pattern)
	return ""
}

func TestTwoClientsSeeEachOtherJoinWalkAndLeave(t *testing.T) {
	bin := t.TempDir()
	output, err := exec.Command("go", "build", "-o", bin, "./server", "./client").CombinedOutput()
	require.NoError(t, err, "%s", output)

	server := start(t, filepath.Join(bin, "server"))
	join := func() process { return start(t, filepath.Join(bin, "client"), server.expect(t, `repnode://\S+`)) }

	first := join()
	first.expect(t, `^guest-1 appears$`)
	first.expect(t, `^guest-1 is at \{0\.[1-9]\d* 0 0\}$`)

	second := join()
	second.expect(t, `^guest-1 appears$`)
	first.expect(t, `^guest-2 appears$`)
	first.expect(t, `^guest-2 is at \{0\.[1-9]\d* 0 0\}$`)

	require.NoError(t, second.Process.Signal(os.Interrupt))
	require.NoError(t, second.Wait())
	first.expect(t, `^guest-2 is destroyed$`)
}
