package netio

import (
	"bytes"
	"net/netip"
	"os"
	"slices"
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

// runOf returns datagrams that lie one after another, each filled with its number.
func runOf(path Path, sizes ...int) (run []Datagram) {
	buf := make([]byte, 0, 1200*len(sizes))
	for i, size := range sizes {
		buf = append(buf, bytes.Repeat([]byte{byte(i)}, size)...)
		run = append(run, Datagram{Path: path, Data: buf[len(buf)-size:]})
	}
	return run
}

func TestARunArrivesAsItsDatagrams(t *testing.T) {
	for _, c := range []struct {
		name, bind, host string
		from             netip.Addr
		refused          bool
	}{
		{name: "IPv4", bind: "127.0.0.1:0", host: "127.0.0.1"},
		{name: "from a chosen address", bind: ":0", host: "127.0.0.1", from: netip.MustParseAddr("127.0.0.2")},
		{name: "IPv6", bind: "[::1]:0", host: "::1", from: netip.IPv6Loopback()},
		{name: "when the kernel refuses", bind: "127.0.0.1:0", host: "127.0.0.1", refused: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			node, player := open(t, newDriver, c.bind), open(t, newDriver, c.bind)
			if c.refused { // it cuts nothing for a socket without checksums
				require.NoError(t, unix.SetsockoptInt(node.driver.(*epollDriver).fd, unix.SOL_SOCKET, unix.SO_NO_CHECK, 1))
			}
			got := inbox(t, player)
			run := runOf(Path{Remote: at(c.host, player), Local: c.from}, append(slices.Repeat([]int{1200}, maxRun+2), 70, 70, 1200, 900, 1200)...)
			require.Zero(t, node.NewSender().Send(run))
			for _, want := range run {
				d := await(t, got)
				require.Equal(t, want.Data, d.Data)
				if c.from.IsValid() {
					require.Equal(t, c.from, d.Path.Remote.Addr())
				}
			}
		})
	}
}

func TestOnePeerCannotEndOffloadForOthers(t *testing.T) {
	node, player := open(t, newDriver, "127.0.0.1:0"), open(t, newDriver, "127.0.0.1:0")
	// With this a run that was offloaded arrives uncut, and so too long.
	require.NoError(t, unix.SetsockoptInt(player.driver.(*epollDriver).fd, unix.SOL_UDP, unix.UDP_GRO, 1))
	got, s := inbox(t, player), node.NewSender()
	refused := runOf(Path{Remote: netip.MustParseAddrPort("127.0.0.1:0")}, 1200, 1200)
	require.Equal(t, 2, s.Send(slices.Concat(refused, runOf(Path{Remote: player.Addr()}, 1200, 1200), []Datagram{to(player.Addr())})))
	await(t, got)
	assert.EqualValues(t, 1, player.Oversize())
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Send(refused) }))
}

func TestRunsEndWhereTheyMust(t *testing.T) {
	s, here := &sender{singly: new(sender)}, Path{Remote: netip.MustParseAddrPort("127.0.0.1:1")}
	length := func(batch []Datagram) int {
		run, _ := s.firstRun(batch)
		return len(run)
	}
	assert.Equal(t, 3, length(runOf(here, 9, 9, 4, 4)))
	assert.Equal(t, 1, length(runOf(here, 4, 9)))
	assert.Equal(t, 1, length(append(runOf(here, 9), runOf(here, 9)...)), "apart in memory")
	batch := runOf(here, 9, 9, 9)
	batch[2].Path = Path{Remote: netip.MustParseAddrPort("127.0.0.1:2")}
	assert.Equal(t, 2, length(batch))
}

// BenchmarkBurst sends 8 full datagrams to one client, with the kernel's segmentation and without.
func BenchmarkBurst(b *testing.B) {
	for _, offloads := range []bool{true, false} {
		b.Run("offload="+strconv.FormatBool(offloads), func(b *testing.B) {
			node, player := open(b, newDriver, "127.0.0.1:0"), open(b, newDriver, "127.0.0.1:0")
			send := node.NewSender().Send
			if !offloads {
				send = (&sender{messages: newMessages(), driver: node.driver.(*epollDriver)}).send
			}
			run := runOf(Path{Remote: player.Addr()}, slices.Repeat([]int{1200}, 8)...)
			for b.Loop() {
				require.Zero(b, send(run))
			}
		})
	}
}
