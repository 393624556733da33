package netio

import (
	"errors"
	"net"

	"github.com/repnode/repnode/internal/secure"
)

// plainDriver moves one datagram for each system call, on any system. It is
// built on Linux too, so that the same tests hold both drivers.
type plainDriver struct {
	conn *net.UDPConn
}

func newPlainDriver(conn *net.UDPConn) (driver, error) { return plainDriver{conn}, nil }

func (p plainDriver) serve(handle func([]Datagram), meter *meter) error {
	// Room for any datagram: systems disagree on how to report one cut short.
	buf := make([]byte, 1<<16)
	batch := make([]Datagram, 1)
	for {
		n, from, err := p.conn.ReadFromUDPAddrPort(buf)
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			return err
		case n > secure.MaxDatagram:
			meter.oversize.Add(1)
		default:
			batch[0] = Datagram{Path: Path{Remote: unmap(from)}, Data: buf[:n:n]}
			handle(batch)
		}
	}
}

func (p plainDriver) newSender() func([]Datagram) int { return p.send }

func (p plainDriver) send(batch []Datagram) (failed int) {
	for _, d := range batch {
		if _, err := p.conn.WriteToUDPAddrPort(d.Data, unmap(d.Path.Remote)); err != nil {
			failed++
		}
	}
	return failed
}

func (p plainDriver) close() error { return p.conn.Close() }
