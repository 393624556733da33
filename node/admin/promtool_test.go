//go:build e2e

package admin_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPromtoolFindsNothingWrongWithTheMetrics(t *testing.T) {
	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = strings.NewReader(busyMatch(t).text("/metrics"))
	complaints, err := check.CombinedOutput()
	require.NoError(t, err, "%s", complaints)
	assert.Empty(t, string(complaints))
}
