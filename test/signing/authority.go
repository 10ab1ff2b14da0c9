package signing

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"time"

	ct "github.com/google/certificate-transparency-go"
	"github.com/google/certificate-transparency-go/tls"
	ctx509 "github.com/google/certificate-transparency-go/x509"
	"github.com/google/certificate-transparency-go/x509util"
)

// Authority is a certificate authority for code signing.
type Authority struct {
	root Signer
	// CTLog, if set, promises to log each certificate, and that SCT is embedded in it.
	CTLog *Signer
}

// NewAuthority returns an authority with a new root.
func NewAuthority() *Authority {
	root := NewKey()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Test root", Organization: []string{"Example"}},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(48 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	root.Chain = []*x509.Certificate{certify(template, template, root, root)}
	return &Authority{root: root}
}

// Root returns the root certificate as PEM.
func (a *Authority) Root() string { return a.root.Certificate() }

// Claims are what a certificate says.
type Claims struct {
	Email string
	// Fulcio maps the last number of one of Fulcio's extensions to its value: 1 is the issuer, 5 the repository.
	Fulcio map[int]string
	// Expires is an hour from now by default. The certificate is valid for the two hours before it.
	Expires time.Time
}

// Issue returns a new signer with a certificate.
func (a *Authority) Issue(claims Claims) Signer {
	if claims.Expires.IsZero() {
		claims.Expires = time.Now().Add(time.Hour)
	}
	signer, root := NewKey(), a.root.Chain[0]
	template := &x509.Certificate{
		SerialNumber: root.SerialNumber,
		Subject:      pkix.Name{CommonName: "Test signer", Organization: []string{"Example"}},
		NotBefore:    claims.Expires.Add(-2 * time.Hour), NotAfter: claims.Expires,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	if claims.Email != "" {
		template.EmailAddresses = []string{claims.Email}
	}
	for number, value := range claims.Fulcio {
		template.ExtraExtensions = append(template.ExtraExtensions,
			pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, number}, Value: []byte(value)})
	}
	if a.CTLog != nil {
		template.ExtraExtensions = append(template.ExtraExtensions, a.sct(certify(template, root, signer, a.root)))
	}
	signer.Chain = []*x509.Certificate{certify(template, root, signer, a.root), root}
	return signer
}

func certify(template, parent *x509.Certificate, subject, issuer Signer) *x509.Certificate {
	der := must(x509.CreateCertificate(rand.Reader, template, parent, subject.Key.Public(), issuer.Key))
	return must(x509.ParseCertificate(der))
}

// sct returns the extension in which the log promises to include a certificate.
func (a *Authority) sct(draft *x509.Certificate) pkix.Extension {
	sct := ct.SignedCertificateTimestamp{
		LogID:     ct.LogID{KeyID: sha256.Sum256(must(x509.MarshalPKIXPublicKey(a.CTLog.Key.Public())))},
		Timestamp: uint64(time.Now().UnixMilli()),
	}
	entry := ct.LogEntry{Leaf: ct.MerkleTreeLeaf{TimestampedEntry: &ct.TimestampedEntry{
		EntryType: ct.PrecertLogEntryType,
		PrecertEntry: &ct.PreCert{
			IssuerKeyHash:  sha256.Sum256(a.root.Chain[0].RawSubjectPublicKeyInfo),
			TBSCertificate: draft.RawTBSCertificate,
		},
	}}}
	sct.Signature = ct.DigitallySigned{
		Algorithm: tls.SignatureAndHashAlgorithm{Hash: tls.SHA256, Signature: tls.ECDSA},
		Signature: a.CTLog.sign(must(ct.SerializeSCTSignatureInput(sct, entry))),
	}
	list := must(x509util.MarshalSCTsIntoSCTList([]*ct.SignedCertificateTimestamp{&sct}))
	return pkix.Extension{
		Id: asn1.ObjectIdentifier(ctx509.OIDExtensionCTSCT), Value: must(asn1.Marshal(must(tls.Marshal(*list)))),
	}
}
