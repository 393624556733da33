package replay_test

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/replay"
)

const preambleSize, headSize = 16, 21

// split returns the stored recording's preamble, and then each of its blocks.
func split() [][]byte {
	data := must(os.ReadFile(stored))
	parts := [][]byte{data[:preambleSize]}
	for data = data[preambleSize:]; len(data) > 0; {
		size := headSize + binary.LittleEndian.Uint32(data[9:])
		parts, data = append(parts, data[:size]), data[size:]
	}
	return parts
}

func TestCutRecordingOpensUpToItsLastWholeBlock(t *testing.T) {
	dir, parts, whole := t.TempDir(), split(), written(t, open(t, stored).WriteJSON)
	var before []byte
	var reaches time.Duration
	for i, part := range parts {
		for length := range part {
			f, err := openBytes(t, dir, slices.Concat(before, part[:length]))
			if i < 2 {
				require.Regexp(t, "not a repnode recording|ends before its header", err)
				continue
			}
			require.NoError(t, err)
			require.True(t, f.CutOff)
			require.Equal(t, reaches, f.Duration)
			if length == 0 || length == len(part)-1 {
				require.True(t, strings.HasPrefix(whole, written(t, f.WriteJSON)))
				require.Contains(t, written(t, f.Describe), "cut off")
			}
			require.NoError(t, f.Close())
		}
		if before = append(before, part...); i > 0 {
			reaches = time.Duration(binary.LittleEndian.Uint64(part[1:]))
		}
	}
}

func TestEachFlippedByteIsRefusedAsDamage(t *testing.T) {
	dir, data := t.TempDir(), must(os.ReadFile(stored))
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		_, err := openBytes(t, dir, flipped)
		require.ErrorIs(t, err, replay.ErrDamaged, "byte %d", i)
	}
}

func TestMisplacedBlocksAreRefusedAsDamage(t *testing.T) {
	parts := split()
	for name, given := range map[string][][]byte{
		"missing":       slices.Concat(parts[:3], parts[4:]),
		"repeated":      slices.Concat(parts[:4], parts[3:]),
		"swapped":       slices.Concat(parts[:3], parts[4:5], parts[3:4], parts[5:]),
		"after the end": slices.Concat(parts, [][]byte{{0}}),
	} {
		_, err := openBytes(t, t.TempDir(), slices.Concat(given...))
		require.ErrorIs(t, err, replay.ErrDamaged, name)
	}
}

func TestNewerAndForeignFilesAreRefusedByName(t *testing.T) {
	newer := binary.LittleEndian.AppendUint32([]byte("REPNODE\x1a"), replay.Version+1)
	newer = binary.LittleEndian.AppendUint32(newer, crc32.Checksum(newer, crc32.MakeTable(crc32.Castagnoli)))
	_, err := openBytes(t, t.TempDir(), newer)
	require.ErrorContains(t, err, "format version 2, and this repnode reads up to version 1")
	for _, foreign := range []string{"", "tick,id,x,y\n1,1,0,0\n", string(make([]byte, 100))} {
		_, err = openBytes(t, t.TempDir(), []byte(foreign))
		require.ErrorContains(t, err, "not a repnode recording")
	}
}

func TestSenselessTicksAreRefused(t *testing.T) {
	const spawn, update, place, message, hide, flush, unit = 1, 2, 3, 4, 5, 8, 2
	root, child := []byte{spawn, 2, unit, 0, 0, 0, 0}, []byte{spawn, 2, unit, 0, 1, 0, 0}
	catalog := open(t, stored).Catalog
	apply := func(ops ...[]byte) error {
		_, err := replay.NewState(catalog, nil).Apply(slices.Concat([]byte{0, 1, 30}, slices.Concat(ops...), []byte{0}))
		return err
	}
	require.NoError(t, apply(root, child))
	for name, err := range map[string]error{
		"an unknown operation":       apply([]byte{10, 2}),
		"an unknown class":           apply([]byte{spawn, 2, 9, 0, 0, 0, 0}),
		"an id of zero":              apply([]byte{spawn, 0, unit, 0, 0, 0, 0}),
		"a second spawn":             apply(root, []byte{spawn, 0, unit, 0, 0, 0, 0}),
		"an update of nothing":       apply([]byte{update, 2, 0}),
		"a hiding of nothing":        apply([]byte{hide, 2}),
		"a message on nothing":       apply([]byte{message, 2, 0, 0}),
		"a subobject of a subobject": apply(root, child, []byte{spawn, 2, unit, 0, 2, 0, 0}),
		"a flushed subobject":        apply(root, child, []byte{flush, 0}),
		"a placed subobject":         apply(root, child, []byte{place, 0, 0}),
		"a value out of range":       apply(root, []byte{update, 0, 3, 1, 0}),
		"a field past the last":      apply(root, []byte{update, 0, 4, 0, 0}),
		"an enormous list":           apply([]byte{spawn, 2, 1, 0, 0, 0, 15, 255, 255, 255, 127, 0, 0}),
	} {
		require.Error(t, err, name)
	}
}
