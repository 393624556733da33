package web

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"sync"
	"time"
)

// A browser takes a certificate by hash only if it is ECDSA, and valid for two weeks at most.
const (
	certificateTerm = 6 * 24 * time.Hour
	clockSlack      = 24 * time.Hour // at each end of a term, for browsers whose clock is wrong
)

// certificates is WebTransport's own: one for this term, and one for the next. Join strings name both,
// so one that is made in the last moment of a term is still good, to join or resume with, for all of the
// next. They are renewed when they are asked for, by any goroutine.
type certificates struct {
	mu            sync.Mutex
	term          time.Time // its start
	current, next *tls.Certificate
}

func (c *certificates) at(now time.Time) (current, next *tls.Certificate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	term := now.Truncate(certificateTerm)
	if term.Equal(c.term) {
		return c.current, c.next
	}
	if c.current = c.next; !term.Equal(c.term.Add(certificateTerm)) {
		c.current = selfSigned(term)
	}
	c.term, c.next = term, selfSigned(term.Add(certificateTerm))
	return c.current, c.next
}

func (c *certificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	current, _ := c.at(time.Now())
	return current, nil
}

func (c *certificates) hashes(now time.Time) [][sha256.Size]byte {
	current, next := c.at(now)
	return [][sha256.Size]byte{sha256.Sum256(current.Certificate[0]), sha256.Sum256(next.Certificate[0])}
}

func selfSigned(term time.Time) *tls.Certificate {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "repnode"},
		NotBefore: term.Add(-clockSlack), NotAfter: term.Add(certificateTerm + clockSlack),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// must is for calls that fail only on arguments that this package never passes.
func must[T any](v T, err error) T {
	if err != nil {
		panic("web: " + err.Error())
	}
	return v
}
