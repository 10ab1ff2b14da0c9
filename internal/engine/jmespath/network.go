package jmespath

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"

	"github.com/pedalion/pedalion/internal/engine/imageref"
)

func imageNormalize(a arguments, e *evaluation) (any, error) {
	image, err := imageref.Parse(a.string(0), e.runtime().Images)
	if err != nil {
		return nil, err
	}
	return image.Reference(), nil
}

func isExternalURL(a arguments, e *evaluation) (any, error) {
	address, err := url.Parse(a.string(0))
	if err != nil {
		return nil, err
	}
	if address.Hostname() == "" {
		return nil, refusal("the URL has no host")
	}
	hosts, err := e.runtime().addressesOf(address.Hostname())
	return !slices.ContainsFunc(hosts, isInternal), err
}

func (r *Runtime) addressesOf(host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	lookupHost := r.LookupHost
	if lookupHost == nil {
		lookupHost = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	return lookupHost(r.context(), host)
}

func isInternal(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast() || address.IsUnspecified()
}

func x509Decode(a arguments, e *evaluation) (any, error) {
	parsed, err := parsePEM(a.string(0))
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(parsed)
	if err != nil {
		return nil, err
	}
	return decode(text, e)
}

// parsePEM returns a certificate or a certificate request, ready to be written as JSON.
func parsePEM(text string) (any, error) {
	block, _ := pem.Decode([]byte(text))
	switch {
	case block == nil:
		return nil, errors.New("failed to decode PEM block")
	case block.Type == "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		certificate.PublicKey = describeKey(certificate.PublicKey)
		return certificate, nil
	case block.Type == "CERTIFICATE REQUEST":
		request, err := x509.ParseCertificateRequest(block.Bytes)
		if err != nil {
			return nil, err
		}
		request.PublicKey = describeKey(request.PublicKey)
		return request, nil
	default:
		return nil, errors.New("PEM block neither contains a CERTIFICATE or CERTIFICATE REQUEST")
	}
}

// describeKey writes an RSA modulus as text, since no JSON number holds it. Other keys have no members.
func describeKey(publicKey any) map[string]any {
	if key, isRSA := publicKey.(*rsa.PublicKey); isRSA {
		return map[string]any{"N": key.N.String(), "E": key.E}
	}
	return map[string]any{}
}
