package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
)

// maxHeaderBytes leaves room for a site's cookies, which a browser sends unasked.
const maxHeaderBytes = 16 << 10

func (s *Server) listenWebTransport() error {
	if s.config.WebTransport == "" {
		return nil
	}
	packets, err := net.ListenPacket("udp", s.config.WebTransport)
	if err != nil {
		return err
	}
	transport := &quic.Transport{
		Conn: packets,
		// It costs a round trip, but else forged addresses could fill the lobby.
		VerifySourceAddress: func(net.Addr) bool { return true },
		ConnContext:         s.seatQUIC,
	}
	server := &webtransport.Server{
		H3:          &http3.Server{MaxHeaderBytes: maxHeaderBytes},
		CheckOrigin: s.config.allows,
	}
	server.H3.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveWebTransport(server, w, r) })
	s.closers = append(s.closers, server.Close, transport.Close, packets.Close)

	addr := packets.LocalAddr().(*net.UDPAddr)
	if err := s.settle(addr.IP, addr.String(), "https", &s.config.WebTransportURL); err != nil {
		return err
	}
	secured := s.config.TLS
	if secured == nil {
		s.certificates = new(certificates)
		secured = &tls.Config{GetCertificate: s.certificates.get}
	}
	listener, err := transport.Listen(http3.ConfigureTLSConfig(secured), &quic.Config{
		EnableDatagrams: true, EnableStreamResetPartialDelivery: true, RequireStreamCreditRelease: true,
		// Streams carry only the request and HTTP/3's own business.
		MaxIncomingStreams: 4, MaxIncomingUniStreams: 8,
		InitialConnectionReceiveWindow: 4 * maxHeaderBytes, MaxConnectionReceiveWindow: 4 * maxHeaderBytes,
	})
	if err != nil {
		return err
	}
	s.serve("WebTransport", func() error {
		for {
			conn, err := listener.Accept(s.ctx)
			if err != nil {
				return err
			}
			seat := conn.Context().Value(seatKey{}).(*seat)
			context.AfterFunc(seat.ctx, func() { _ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "") })
			s.running.Go(func() {
				defer seat.leave()
				_ = server.ServeQUICConn(conn) // it fails only with that one connection
			})
		}
	})
	return nil
}

// seatQUIC is called before a connection's handshake, with a context that ends when the connection does.
func (s *Server) seatQUIC(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	seat, err := s.lobby.enter(s.ctx, client.RemoteAddr.(*net.UDPAddr).AddrPort().Addr())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, seat.leave)
	return context.WithValue(ctx, seatKey{}, seat), nil
}

func (s *Server) serveWebTransport(server *webtransport.Server, w http.ResponseWriter, r *http.Request) {
	if s.refusesOrigin(w, r) {
		return
	}
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// With no flow control configured, the library allows a connection one session.
	session, err := server.Upgrade(w, r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.carry(r.Context().Value(seatKey{}).(*seat), client, datagrams{session})
}

// datagrams is a WebTransport session as a carrier.
type datagrams struct{ session *webtransport.Session }

func (d datagrams) read() ([]byte, error) { return d.session.ReceiveDatagram(d.session.Context()) }

// ready need not wait: QUIC resends no datagram, and write blocks once 32 await its congestion window.
func (d datagrams) ready() error { return nil }

func (d datagrams) write(datagram []byte) error {
	err := d.session.SendDatagram(datagram)
	if _, narrow := errors.AsType[*quic.DatagramTooLargeError](err); narrow {
		return nil // as on a UDP path that is too narrow, it is lost
	}
	return err
}
