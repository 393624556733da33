// Package test tests the C library from outside. All but this file need a C compiler, and the tag e2e.
package test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/foreign"
	"github.com/repnode/repnode/internal/rep"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// These numbers cross the boundary as they are.
func TestTheHeadersNumbersAreGos(t *testing.T) {
	header := map[string]int{}
	for _, m := range regexp.MustCompile(`REPNODE_(\w+) = (\d+)`).FindAllStringSubmatch(read(t, "../repnode.h"), -1) {
		header[m[1]], _ = strconv.Atoi(m[2])
	}
	for name, number := range map[string]any{
		"BOOL": rep.FlatBool, "INT8": rep.FlatInt8, "INT16": rep.FlatInt16, "INT32": rep.FlatInt32, "INT64": rep.FlatInt64,
		"UINT8": rep.FlatUint8, "UINT16": rep.FlatUint16, "UINT32": rep.FlatUint32, "UINT64": rep.FlatUint64,
		"FLOAT": rep.FlatFloat, "DOUBLE": rep.FlatDouble, "VEC2": rep.FlatVec2, "VEC3": rep.FlatVec3,
		"DVEC2": rep.FlatDVec2, "DVEC3": rep.FlatDVec3, "QUAT": rep.FlatQuat, "ID": rep.FlatID, "BITS": rep.FlatBits,
		"TEXT": rep.FlatText, "BYTES": rep.FlatBytes, "LIST": rep.FlatList, "MAP": rep.FlatMap,

		"SPAWN": foreign.SpawnEvent, "CHANGE": foreign.ChangeEvent, "DESPAWN": foreign.DespawnEvent, "RESOLVE": foreign.ResolveEvent,
		"MESSAGE": foreign.MessageEvent, "CORRECTION": foreign.CorrectionEvent, "GONE": foreign.GoneEvent, "RESUMED": foreign.ResumeEvent,

		"OUT_OF_SCOPE": client.OutOfScope, "DESTROYED": client.Destroyed, "TORN_OFF": client.TornOff,
		"NEWEST": foreign.Newest, "DRAWN": foreign.Drawn, "PREDICTED": foreign.Predicted,

		"LEFT": client.Left, "TIMED_OUT": client.TimedOut, "KICKED": client.Kicked, "REPLACED": client.Replaced, "SHUTDOWN": client.Shutdown,
		"REFUSED": client.Refused, "OVERLOADED": client.Overloaded, "INCOMPATIBLE": client.Incompatible,
	} {
		require.Contains(t, header, name)
		require.EqualValues(t, number, header[name], name)
	}
}
