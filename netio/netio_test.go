package netio

import (
	"bytes"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/secure"
)

const patience = 5 * time.Second

type adopter = func(*net.UDPConn) (driver, error)

var drivers = map[string]adopter{"native": newDriver, "plain": newPlainDriver}

func eachDriver(t *testing.T, test func(*testing.T, adopter)) {
	for name, adopt := range drivers {
		t.Run(name, func(t *testing.T) { test(t, adopt) })
	}
}

func open(t testing.TB, adopt adopter, addr string) *Socket {
	t.Helper()
	if addr[0] == '[' || addr[0] == ':' {
		conn, err := net.ListenPacket("udp6", "[::1]:0")
		if err != nil {
			t.Skip("no IPv6 loopback:", err)
		}
		require.NoError(t, conn.Close())
	}
	s, err := listen(addr, adopt)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// serve runs s until the test ends.
func serve(t testing.TB, s *Socket, handle func([]Datagram)) {
	done := make(chan error, 1)
	go func() { done <- s.Serve(handle) }()
	t.Cleanup(func() {
		assert.NoError(t, s.Close())
		assert.NoError(t, await(t, done))
	})
}

func inbox(t testing.TB, s *Socket) <-chan Datagram {
	got := make(chan Datagram, 1024)
	serve(t, s, func(batch []Datagram) {
		assert.NotEmpty(t, batch)
		for _, d := range batch {
			got <- Datagram{Path: d.Path, Data: bytes.Clone(d.Data)}
		}
	})
	return got
}

func await[T any](t testing.TB, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		require.FailNow(t, "timed out")
	}
	return v
}

func to(addr netip.AddrPort, data ...byte) Datagram {
	return Datagram{Path: Path{Remote: addr}, Data: data}
}

func at(host string, s *Socket) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(host), s.Addr().Port())
}

func echo(t testing.TB, s *Socket) {
	sender := s.NewSender()
	serve(t, s, func(batch []Datagram) { sender.Send(batch) })
}

func TestRoundTrip(t *testing.T) {
	for _, c := range []struct{ name, bind, host string }{
		{"IPv4", "127.0.0.1:0", "127.0.0.1"},
		{"IPv6", "[::1]:0", "::1"},
		{"IPv4 wildcard", "0.0.0.0:0", "127.0.0.1"},
		{"dual stack by IPv4", ":0", "127.0.0.1"},
		{"dual stack by IPv6", "[::]:0", "::1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachDriver(t, func(t *testing.T, adopt adopter) {
				node, player := open(t, adopt, c.bind), open(t, adopt, net.JoinHostPort(c.host, "0"))
				asked, answered := inbox(t, node), inbox(t, player)

				require.Zero(t, player.NewSender().Send([]Datagram{to(at(c.host, node), 1, 2, 3)}))
				d := await(t, asked)
				assert.Equal(t, player.Addr(), d.Path.Remote)

				require.Zero(t, node.NewSender().Send([]Datagram{d}))
				d = await(t, answered)
				assert.Equal(t, at(c.host, node), d.Path.Remote)
				assert.Equal(t, []byte{1, 2, 3}, d.Data)
			})
		})
	}
}

func TestOversizeIsDroppedNotCut(t *testing.T) {
	eachDriver(t, func(t *testing.T, adopt adopter) {
		s := open(t, adopt, "127.0.0.1:0")
		var batch []Datagram
		for _, size := range []int{secure.MaxDatagram + 1, secure.MaxDatagram, 9000, 0} {
			batch = append(batch, to(s.Addr(), make([]byte, size)...))
		}
		require.Zero(t, s.NewSender().Send(batch))
		got := inbox(t, s)
		assert.Len(t, await(t, got).Data, secure.MaxDatagram)
		assert.Empty(t, await(t, got).Data)
		assert.EqualValues(t, 2, s.Oversize())
	})
}

func TestBadDestinationsLoseOnlyThemselves(t *testing.T) {
	eachDriver(t, func(t *testing.T, adopt adopter) {
		s := open(t, adopt, "127.0.0.1:0")
		bad := []Datagram{
			{},
			to(netip.MustParseAddrPort("127.0.0.1:0")),
			to(at("::1", s)),
			to(s.Addr(), make([]byte, 1<<16)...),
		}
		const count = 150 // several system calls' worth
		var batch []Datagram
		for i := range count {
			batch = append(batch, bad[i%len(bad)], to(s.Addr(), byte(i)))
		}
		assert.Equal(t, count, s.NewSender().Send(batch))
		got := inbox(t, s)
		for i := range count {
			require.Equal(t, []byte{byte(i)}, await(t, got).Data)
		}
	})
}

func TestSendersShareASocket(t *testing.T) {
	eachDriver(t, func(t *testing.T, adopt adopter) {
		s := open(t, adopt, "127.0.0.1:0")
		got := inbox(t, s)
		const senders, each = 4, 40
		var wg sync.WaitGroup
		for who := range byte(senders) {
			wg.Go(func() {
				sender := s.NewSender()
				for i := range byte(each) {
					assert.Zero(t, sender.Send([]Datagram{to(s.Addr(), who, i)}))
				}
			})
		}
		wg.Wait()
		seen := map[[2]byte]bool{}
		for range senders * each {
			seen[[2]byte(await(t, got).Data)] = true
		}
		assert.Len(t, seen, senders*each)
	})
}

func TestListenErrors(t *testing.T) {
	eachDriver(t, func(t *testing.T, adopt adopter) {
		taken := open(t, adopt, "127.0.0.1:0").Addr().String()
		for addr, want := range map[string]string{
			taken:             "already in use",
			"127.0.0.1":       "missing port",
			"127.0.0.1:70000": "invalid port",
			"224.0.0.1:0":     "multicast",
		} {
			_, err := listen(addr, adopt)
			assert.ErrorContains(t, err, addr)
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestClose(t *testing.T) {
	eachDriver(t, func(t *testing.T, adopt adopter) {
		t.Run("before Serve", func(t *testing.T) {
			s := open(t, adopt, "127.0.0.1:0")
			require.NoError(t, s.Close())
			assert.NoError(t, s.Serve(nil))
			assert.ErrorContains(t, s.Serve(nil), "already served")
			assert.Equal(t, 1, s.NewSender().Send([]Datagram{to(s.Addr())}))
		})
		t.Run("from the handler", func(t *testing.T) {
			s := open(t, adopt, "127.0.0.1:0")
			require.Zero(t, s.NewSender().Send([]Datagram{to(s.Addr())}))
			done := make(chan error)
			go func() { done <- s.Serve(func([]Datagram) { assert.NoError(t, s.Close()) }) }()
			assert.NoError(t, await(t, done))
		})
		t.Run("under traffic frees the port at once", func(t *testing.T) {
			addr := "127.0.0.1:0"
			for i := range 50 {
				s := open(t, adopt, addr)
				addr = s.Addr().String()
				require.Zero(t, s.NewSender().Send([]Datagram{to(s.Addr())}))
				echo(t, s) // to itself, until closed
				time.Sleep(time.Duration(i%5) * 50 * time.Microsecond)
				require.NoError(t, s.Close())
			}
		})
	})
}

// pump returns a function that sends n datagrams and waits until they arrive.
func pump(t testing.TB, adopt adopter, bind, host string, n int) func() {
	s := open(t, adopt, bind)
	arrived := make(chan int, n)
	serve(t, s, func(batch []Datagram) { arrived <- len(batch) })
	d := to(at(host, s), make([]byte, 200)...)
	d.Path.Local = d.Path.Remote.Addr()
	sender, batch := s.NewSender(), slices.Repeat([]Datagram{d}, n)
	timeout := time.NewTimer(patience)
	return func() {
		if sender.Send(batch) != 0 {
			t.Fatal("send failed")
		}
		timeout.Reset(patience)
		for left := n; left > 0; {
			select {
			case got := <-arrived:
				left -= got
			case <-timeout.C:
				t.Fatal("datagrams were lost")
			}
		}
	}
}

func BenchmarkSendReceive(b *testing.B) {
	const n = 100
	for name, adopt := range drivers {
		b.Run(name, func(b *testing.B) {
			round := pump(b, adopt, "127.0.0.1:0", "127.0.0.1", n)
			b.ReportAllocs()
			for b.Loop() {
				round()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/datagram")
		})
	}
}
