package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/coder/websocket"

	"github.com/repnode/repnode/internal/secure"
)

func (s *Server) listenWebSocket() error {
	if s.config.WebSocket == "" {
		return nil
	}
	tcp, err := net.Listen("tcp", s.config.WebSocket)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, tcp.Close)
	listener, scheme := net.Listener(seating{tcp, s}), "ws"
	if s.config.TLS != nil {
		secured := s.config.TLS.Clone()
		secured.NextProtos = []string{"http/1.1"}
		listener, scheme = tls.NewListener(listener, secured), "wss"
	}
	addr := tcp.Addr().(*net.TCPAddr)
	if err := s.settle(addr.IP, addr.String(), scheme, &s.config.WebSocketURL); err != nil {
		return err
	}
	// It needs no time-outs, and no Close: each connection ends with its seat.
	server := &http.Server{
		Handler: http.HandlerFunc(s.serveWebSocket), MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug), // strangers can cause its lines
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if secured, ok := conn.(*tls.Conn); ok {
				conn = secured.NetConn()
			}
			return context.WithValue(ctx, seatKey{}, conn.(seated).seat)
		},
	}
	server.SetKeepAlivesEnabled(false) // so that a seat has one request, and so one client
	s.serve("WebSocket", func() error { return server.Serve(listener) })
	return nil
}

// seating is a listener that accepts only what the lobby has room for.
type seating struct {
	net.Listener
	server *Server
}

func (l seating) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		var from netip.Addr
		if !l.server.config.Proxied {
			from = conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
		}
		if seat, err := l.server.lobby.enter(l.server.ctx, from); err == nil {
			context.AfterFunc(seat.ctx, func() { _ = conn.Close() })
			return seated{conn, seat}, nil
		}
		_ = conn.Close() // to say why would take the TLS handshake that it is being denied
	}
}

type seated struct {
	net.Conn
	seat *seat
}

func (c seated) Close() error {
	defer c.seat.leave()
	return c.Conn.Close()
}

func (s *Server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	if s.refusesOrigin(w, r) {
		return
	}
	if r.Method == http.MethodGet && r.Header.Get("Upgrade") == "" { // a backend, asking for the query
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = fmt.Fprint(w, s.Endpoints())
		return
	}
	seat := r.Context().Value(seatKey{}).(*seat)
	client, err := s.clientOf(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if s.config.Proxied {
		if err := seat.identify(client.Addr()); err != nil {
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // allows is stricter
	if err != nil {
		return // it has answered
	}
	defer conn.CloseNow() //nolint:errcheck // the seat may have closed it first
	conn.SetReadLimit(secure.MaxDatagram)
	m := &messages{conn: conn, window: newWindow()}
	go m.window.probe(seat.ctx, conn.Ping)
	s.carry(seat, client, m)
}

// clientOf returns the address that a request really came from.
func (s *Server) clientOf(r *http.Request) (netip.AddrPort, error) {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || !s.config.Proxied {
		return peer, err
	}
	// Only the last is the proxy's word. The client could have written the others.
	list := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	last := strings.TrimSpace(list[strings.LastIndexByte(list, ',')+1:])
	if client, err := netip.ParseAddrPort(last); err == nil {
		return client, nil
	}
	ip, err := netip.ParseAddr(last)
	if err != nil {
		return netip.AddrPort{}, errors.New("the node is set to be behind a proxy, but X-Forwarded-For does not end in an address")
	}
	return netip.AddrPortFrom(ip, peer.Port()), nil
}

// messages is a WebSocket as a carrier. Its calls need no context, which would cost each an allocation,
// since the seat closes the connection under them.
type messages struct {
	conn   *websocket.Conn
	window *window
	buffer bytes.Buffer
}

func (m *messages) read() ([]byte, error) {
	kind, message, err := m.conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	if kind != websocket.MessageBinary {
		return nil, errors.New("a text message")
	}
	m.buffer.Reset()
	_, err = m.buffer.ReadFrom(message)
	return m.buffer.Bytes(), err
}

func (m *messages) ready() error { return m.window.wait() }

func (m *messages) write(datagram []byte) error {
	return m.conn.Write(context.Background(), websocket.MessageBinary, datagram)
}
