// Package test tests the C library from outside. All but this file need a C compiler, and the tag e2e.
package test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/schema"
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
		"BOOL": schema.FlatBool, "INT8": schema.FlatInt8, "INT16": schema.FlatInt16, "INT32": schema.FlatInt32, "INT64": schema.FlatInt64,
		"UINT8": schema.FlatUint8, "UINT16": schema.FlatUint16, "UINT32": schema.FlatUint32, "UINT64": schema.FlatUint64,
		"FLOAT": schema.FlatFloat, "DOUBLE": schema.FlatDouble, "VEC2": schema.FlatVec2, "VEC3": schema.FlatVec3,
		"DVEC2": schema.FlatDVec2, "DVEC3": schema.FlatDVec3, "QUAT": schema.FlatQuat, "ID": schema.FlatID, "BITS": schema.FlatBits,
		"TEXT": schema.FlatText, "BYTES": schema.FlatBytes, "LIST": schema.FlatList, "MAP": schema.FlatMap,

		"SPAWN": client.SpawnEvent, "CHANGE": client.ChangeEvent, "DESPAWN": client.DespawnEvent, "RESOLVE": client.ResolveEvent,
		"MESSAGE": client.MessageEvent, "CORRECTION": client.CorrectionEvent, "GONE": client.GoneEvent, "RESUMED": client.ResumeEvent,

		"OUT_OF_SCOPE": client.OutOfScope, "DESTROYED": client.Destroyed, "TORN_OFF": client.TornOff,
		"NEWEST": client.Newest, "DRAWN": client.Drawn, "PREDICTED": client.Predicted,

		"LEFT": client.Left, "TIMED_OUT": client.TimedOut, "KICKED": client.Kicked, "REPLACED": client.Replaced, "SHUTDOWN": client.Shutdown,
		"REFUSED": client.Refused, "OVERLOADED": client.Overloaded, "INCOMPATIBLE": client.Incompatible,
	} {
		require.Contains(t, header, name)
		require.EqualValues(t, number, header[name], name)
	}
}
