package netio

import (
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestWildcardAnswersFromTheAddressAsked(t *testing.T) {
	for _, bind := range []string{"0.0.0.0:0", ":0"} {
		t.Run(bind, func(t *testing.T) {
			node, player := open(t, newDriver, bind), open(t, newDriver, "127.0.0.1:0")
			echo(t, node)
			got := inbox(t, player)
			for _, host := range []string{"127.0.0.2", "127.0.0.3"} {
				require.Zero(t, player.NewSender().Send([]Datagram{to(at(host, node))}))
				assert.Equal(t, Path{Remote: at(host, node), Local: player.Addr().Addr()}, await(t, got).Path)
			}
		})
	}
}

func TestDatagramsDoNotAllocate(t *testing.T) {
	for _, c := range [][2]string{{"127.0.0.1:0", "127.0.0.1"}, {":0", "127.0.0.1"}, {"[::1]:0", "::1"}} {
		t.Run(c[0], func(t *testing.T) {
			assert.Zero(t, testing.AllocsPerRun(20, pump(t, newDriver, c[0], c[1], 100)))
		})
	}
}

func TestBuffersReportsTheClamp(t *testing.T) {
	granted := func(limit string) int {
		text, err := os.ReadFile("/proc/sys/net/core/" + limit)
		if err != nil {
			t.Skip(err)
		}
		size, err := strconv.Atoi(strings.TrimSpace(string(text)))
		require.NoError(t, err)
		return min(size, WantedBuffer)
	}
	eachDriver(t, func(t *testing.T, adopt adopter) {
		read, write := open(t, adopt, "127.0.0.1:0").Buffers()
		assert.Equal(t, granted("rmem_max"), read)
		assert.Equal(t, granted("wmem_max"), write)
	})
}

func TestNoDescriptorLeaks(t *testing.T) {
	count := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(entries)
	}
	use := func(t *testing.T) { pump(t, newDriver, "127.0.0.1:0", "127.0.0.1", 1)() }
	t.Run("start the runtime's poller", use)
	before := count()
	t.Run("again", use)
	assert.Equal(t, before, count())
}

func TestLinkLocalKeepsItsInterface(t *testing.T) {
	want := Path{Remote: netip.MustParseAddrPort("[fe80::1%7]:9"), Local: netip.MustParseAddr("fe80::2%7")}
	var e envelope
	_, controlSize := e.address(want, true)
	assert.Equal(t, want, e.path(controlSize))
	assert.EqualValues(t, 1, scope(netip.MustParseAddr("fe80::1%lo")))
}

func TestLayoutIsTheKernels(t *testing.T) {
	var e envelope
	assert.Equal(t, 8*unsafe.Sizeof(uintptr(0)), unsafe.Sizeof(mmsghdr{}))
	assert.EqualValues(t, unix.CmsgLen(0), unsafe.Offsetof(e.control.info))
	assert.EqualValues(t, unix.CmsgSpace(unix.SizeofInet6Pktinfo), unsafe.Sizeof(e.control))
}
