package secure

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"time"
)

// A cookie is good in the period it was made in and the next.
const cookiePeriod = 30 * time.Second

// cookies proves that an address can receive, without remembering it: a cookie
// is a MAC of the address and the time. The gate's goroutine owns it.
type cookies struct {
	mac     hash.Hash
	scratch [2 * sha256.Size]byte
}

func newCookies() cookies {
	return cookies{mac: hmac.New(sha256.New, []byte(rand.Text()))}
}

// issue returns a peer's cookie, valid until the next call.
func (c *cookies) issue(now time.Time, to peer) []byte {
	ip := to.remote.Addr().As16()
	b := append(c.scratch[:0], ip[:]...)
	b = binary.BigEndian.AppendUint16(b, to.remote.Port())
	b = binary.BigEndian.AppendUint64(b, to.tunnel)
	b = binary.BigEndian.AppendUint64(b, uint64(now.Truncate(cookiePeriod).Unix()))
	c.mac.Reset()
	c.mac.Write(b)
	return c.mac.Sum(b[:0])[:cookieSize]
}

func (c *cookies) valid(now time.Time, to peer, cookie []byte) bool {
	return hmac.Equal(cookie, c.issue(now, to)) || hmac.Equal(cookie, c.issue(now.Add(-cookiePeriod), to))
}
