package cache

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/redis/go-redis/v9"
)

const (
	// KeySize is the least number of bytes in RedisOptions.Key.
	KeySize = 32

	redisPause = 5 * time.Second
	expirySize = 8
)

// RedisOptions say how to reach Redis and how to protect what is kept there.
type RedisOptions struct {
	// URL is redis://host:port/db, or rediss://… for TLS.
	URL string
	// Username and Password replace those of the URL, if set.
	Username, Password string
	// CA is a PEM bundle that replaces the system's authorities, if set.
	CA []byte
	// Key is a secret that the replicas share and Redis never sees.
	Key []byte
	// Timeout bounds each command. Redis is only worth asking while it is quicker than the lookup that it saves.
	Timeout time.Duration
	Log     logr.Logger
}

// Redis is a second tier for caches. It is not trusted: each entry is encrypted and authenticated together with its
// name and expiry, so whoever can write to Redis can neither forge, move nor prolong an entry, and whoever can read
// it learns nothing. Any failure is a miss. A nil Redis holds nothing.
type Redis struct {
	client      *redis.Client
	cipher      cipher.AEAD
	nameKey     []byte
	timeout     time.Duration
	log         logr.Logger
	pausedUntil atomic.Int64 // Unix nanoseconds
}

// NewRedis returns a tier that connects when it is first used.
func NewRedis(o RedisOptions) (*Redis, error) {
	connection, err := o.connection()
	if err != nil {
		return nil, err
	}
	if len(o.Key) < KeySize {
		return nil, fmt.Errorf("the cache key has %d bytes and needs at least %d", len(o.Key), KeySize)
	}
	keys, err := hkdf.Key(sha256.New, o.Key, nil, "pedalion cache v1", 2*KeySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:KeySize])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Redis{
		client: redis.NewClient(connection), cipher: aead, nameKey: keys[KeySize:], timeout: o.Timeout, log: o.Log,
	}, nil
}

func (o RedisOptions) connection() (*redis.Options, error) {
	connection, err := redis.ParseURL(o.URL)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // without the URL, which may hold a password
	}
	if err != nil {
		return nil, fmt.Errorf("invalid Redis URL: %w", err)
	}
	if o.Username != "" {
		connection.Username = o.Username
	}
	if o.Password != "" {
		connection.Password = o.Password
	}
	if len(o.CA) > 0 {
		if connection.TLSConfig == nil {
			return nil, errors.New("a CA is given for Redis, but its URL does not start with rediss://")
		}
		connection.TLSConfig.RootCAs = x509.NewCertPool()
		if !connection.TLSConfig.RootCAs.AppendCertsFromPEM(o.CA) {
			return nil, errors.New("the CA for Redis holds no PEM certificate")
		}
	}
	connection.ContextTimeoutEnabled, connection.DialTimeout, connection.ReadTimeout = true, o.Timeout, o.Timeout
	connection.MaxRetries, connection.DialerRetries = -1, 1
	return connection, nil
}

// Close releases the connections.
func (r *Redis) Close() error { return r.client.Close() }

func (r *Redis) get(ctx context.Context, cache, key string) (data []byte, expires time.Time, ok bool) {
	if !r.available() {
		return nil, expires, false
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	name := r.name(cache, key)
	sealed, err := r.client.Get(ctx, name).Bytes()
	if err != nil {
		r.pauseOn(err)
		return nil, expires, false
	}
	plain, err := r.cipher.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		r.log.Info("Ignoring a Redis entry that no replica wrote", "entry", name)
		return nil, expires, false
	}
	return plain[expirySize:], time.UnixMilli(int64(binary.BigEndian.Uint64(plain))), true
}

func (r *Redis) set(ctx context.Context, cache, key string, data []byte, expires time.Time, ttl time.Duration) {
	if !r.available() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	name := r.name(cache, key)
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(expires.UnixMilli())), data...)
	r.pauseOn(r.client.Set(ctx, name, r.cipher.Seal(nil, nil, plain, []byte(name)), ttl).Err())
}

func (r *Redis) name(cache, key string) string {
	mac := hmac.New(sha256.New, r.nameKey)
	mac.Write([]byte(key))
	return "pedalion:" + cache + ":" + hex.EncodeToString(mac.Sum(nil))
}

func (r *Redis) available() bool {
	return r != nil && time.Now().UnixNano() >= r.pausedUntil.Load()
}

// pauseOn leaves a failing Redis alone for a while, so that not every lookup waits for its timeout.
func (r *Redis) pauseOn(err error) {
	if err == nil || errors.Is(err, redis.Nil) {
		return
	}
	now := time.Now()
	if r.pausedUntil.Swap(now.Add(redisPause).UnixNano()) < now.UnixNano() {
		r.log.Error(err, "Redis is unavailable; using this replica's own cache", "retryIn", redisPause)
	}
}
