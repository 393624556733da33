package fuzztest

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

var kept []byte

// A failure can end the process, so each runs in one of its own.
func TestBoundCanFail(t *testing.T) {
	const variable = "REPNODE_FUZZTEST_FAULT"
	faults := map[string]func(){
		"PASS":                 func() { kept = make([]byte, 4<<20) },
		"bytes were allocated": func() { kept = make([]byte, 32<<20) },
		"this input has run":   func() { select {} },
	}
	if fault := faults[os.Getenv(variable)]; fault != nil {
		patience = 5
		Bound(t, 8<<20, fault)
		return
	}
	for want := range faults {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		cmd.Env = append(os.Environ(), variable+"="+want)
		out, err := cmd.CombinedOutput()
		require.Contains(t, string(out), want)
		require.Equal(t, want == "PASS", err == nil)
	}
}
