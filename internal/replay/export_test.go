package replay_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/trace"
)

func TestDescribe(t *testing.T) {
	f := open(t, stored)
	require.Equal(t, fmt.Sprintf(`match     "sample"
started   %s
length    12.5s, 16 ticks, starting at 2 a second
file      %d bytes, format version 1
objects   at most 7 at once
class     Kinds × 1: Flag Ranged Count Least Most Aim Exact Speed Turn Packed Friend Text Word Raw Grid Stock Slots[0] Slots[1] Secret Switch
class     Unit × 6: Pos Yaw Health
class     Ghost × 2: Pos
message   Shout × 3: Text At
`, f.Started.Format(time.RFC3339), f.Size), written(t, f.Describe))
}

func TestTrace(t *testing.T) {
	text := written(t, open(t, stored).WriteTrace)
	require.Equal(t, `tick,id,x,y,z,yaw,health
1,1,1.5,-2.25,0.07,1.5707964,100
1,4,0,0,0,0,1
1,5,0,0,0,0,2
1,6,0,0,0,0,3
1,7,0,0,0,0,4
2,1,-1.5,-2.25,0.07,-0.7853982,100
3,5,0,0,0,0,2
3,4,0,0,0,0,1
4,6,0,0,0,0,0
5,5,0,0,0,0,2
5,7,0,0,0,0,4
14,5,0,0,0,0,2
15,1,-1.5,-2.25,0.07,-0.7853982,50
16,1,-1.5,-2.25,0.07,-0.7853982,50
`, text)
	read, err := trace.Read(strings.NewReader(text))
	require.NoError(t, err)
	require.Len(t, read.Tracks, 5)
	require.Equal(t, 16, read.Ticks)
}

func TestExportsReportAFailingWriter(t *testing.T) {
	f, broken := open(t, stored), errors.New("broken")
	r, w := io.Pipe()
	r.CloseWithError(broken)
	for _, write := range []func(io.Writer) error{f.Describe, f.WriteJSON, f.WriteTrace} {
		require.ErrorIs(t, write(w), broken)
	}
}
