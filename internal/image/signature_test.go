package image_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/image/sigstore"
	"github.com/pedalion/pedalion/test/signing"
)

const (
	alice  = "alice@example.com"
	issuer = "https://accounts.example.com"
)

func keyless(fields string) string { return "keyless: {ctlog: {ignoreSCT: true}, " + fields + "}" }

var aliceKeyless = keyless(fmt.Sprintf("subject: %s, issuer: %q", alice, issuer))

func chain(a *signing.Authority) string {
	return fmt.Sprintf("certificates: {certChain: %q, %s}", a.Root(), offline)
}

var formats = map[string]func(signing.Signer, signing.Image) signing.Artifact{
	"Cosign": signing.Signer.Signature,
	"SigstoreBundle": func(s signing.Signer, image signing.Image) signing.Artifact {
		return s.Bundle(image, signType, "{}")
	},
	"Notary": func(s signing.Signer, image signing.Image) signing.Artifact { return s.Notary(image, signing.JWS) },
}

var _ = DescribeTableSubtree("A certificate chain", func(format string) {
	var (
		authority *signing.Authority
		rule      string
		sign      = formats[format]
	)
	BeforeEach(func() {
		authority = signing.NewAuthority()
		rule = entry("type: "+format, attestors(chain(authority)))
	})

	It("admits what it signed, by its digest", func(ctx SpecContext) {
		app.Attach(sign(authority.Issue(signing.Claims{Email: alice}), app))
		outcome := admit(ctx, policy("", rule), pod(app.Tagged()), nil)
		Expect(outcome.verified).To(Equal("pass: verified image signatures for " + app.Tagged()))
		Expect(outcome.checked).To(Equal("pass: image verified"))
		Expect(outcome.image()).To(Equal(app.Pinned()))
	})

	It("denies an unsigned image", func() {
		Expect(verify(rule)).To(failWith("failed to verify image " + app.Tagged() + ": .attestors[0].entries[0]"))
	})

	It("denies another authority's signature, until one of its own is added", func() {
		app.Attach(sign(signing.NewAuthority().Issue(signing.Claims{Email: alice}), app))
		Expect(verify(rule)).To(failWith("certificate"))
		app.Attach(sign(authority.Issue(signing.Claims{Email: alice}), app))
		Expect(verify(rule)).To(pass())
	})

	It("denies a signature that was copied from another image", func() {
		app.Attach(sign(authority.Issue(signing.Claims{Email: alice}), registry.Push("app:v0")))
		Expect(verify(rule)).To(failWith(map[string]string{
			"Cosign": "invalid or missing digest in claim", "SigstoreBundle": "digest", "Notary": "descriptor mismatch",
		}[format]))
	})

	It("checks signed annotations", func() {
		signer := authority.Issue(signing.Claims{Email: alice})
		signer.Annotations = map[string]string{"env": "prod"}
		app.Attach(sign(signer, app))
		Expect(verify(entry("type: "+format, "annotations: {env: prod}", attestors(chain(authority))))).To(pass())
		Expect(verify(entry("type: "+format, "annotations: {env: dev}", attestors(chain(authority))))).To(HavePrefix("fail"))
	})
}, Entry(nil, "Cosign"), Entry(nil, "SigstoreBundle"), Entry(nil, "Notary"))

var _ = DescribeTableSubtree("Sigstore", func(format string) {
	sign := formats[format]
	with := func(attestor string) string { return verify(entry("type: "+format, attestors(attestor))) }

	It("tells keys apart", func() {
		signer := signing.NewKey()
		app.Attach(sign(signer, app))
		Expect(with(key(signer))).To(pass())
		Expect(with(key(signing.NewKey()))).To(failWith("no matching signatures"))
	})

	It("does not let a keyless signature stand in for a key", func() {
		app.Attach(sign(instance.Identity(alice, issuer), app))
		Expect(with(fmt.Sprintf("keys: {publicKeys: %q}", signing.NewKey().PublicKey()))).To(HavePrefix("fail"))
	})

	It("wants a key's signature in the log, unless told otherwise", func() {
		signer := signing.NewKey()
		attestor := fmt.Sprintf("keys: {publicKeys: %q, rekor: {url: %q}}", signer.PublicKey(), instance.ServeRekor())
		app.Attach(sign(signer, app))
		Expect(with(attestor)).To(failWith("transparency log"))
		signer.Log = signing.NewSigstore()
		app.Attach(sign(signer, app))
		Expect(with(attestor)).To(failWith("transparency log"))
		signer.Log = instance
		app.Attach(sign(signer, app))
		Expect(with(attestor)).To(pass())
	})

	DescribeTable("checks a keyless identity", func(fields string, want OmegaMatcher) {
		app.Attach(sign(instance.Identity(alice, issuer), app))
		Expect(with(keyless(fields))).To(want)
	},
		Entry("by wildcard", `subject: "*@example.com", issuer: "https://*.example.com"`, pass()),
		Entry("by regular expression", `subjectRegExp: ^alice@, issuerRegExp: example`, pass()),
		Entry("with another subject", `subject: bob@example.com, issuer: "*"`,
			failWith("subject mismatch: expected bob@example.com, received "+alice)),
		Entry("with another issuer", `subject: "*", issuer: "*", issuerRegExp: github`,
			failWith("issuer mismatch: expected github, received "+issuer)),
	)

	It("trusts the instance's authority and log, or those that the policy gives instead", func() {
		other := signing.NewSigstore()
		app.Attach(sign(other.Identity(alice, issuer), app))
		Expect(with(aliceKeyless)).To(HavePrefix("fail"))
		Expect(with(keyless(fmt.Sprintf(`subject: "*", issuer: "*", roots: %q, rekor: {pubkey: %q}`,
			other.Roots(), other.RekorKey())))).To(pass())
	})

	It("checks extensions, and wants a SAN for a subject", func() {
		authority := signing.NewAuthority()
		trust := func(fields string) string {
			return with(fmt.Sprintf(`keyless: {roots: %q, issuer: "*", subject: "*", %s, %s}`, authority.Root(), offline, fields))
		}
		fulcio := map[int]string{1: issuer, 5: "acme/app"}
		app.Attach(sign(authority.Issue(signing.Claims{Fulcio: fulcio}), app))
		Expect(trust("")).To(Or(failWith("subject mismatch"), failWith("no Subject Alternative Name")))

		app = registry.Push("app:v2")
		app.Attach(sign(authority.Issue(signing.Claims{Email: alice, Fulcio: fulcio}), app))
		Expect(trust("additionalExtensions: {githubWorkflowRepository: acme/*}")).To(pass())
		Expect(trust("additionalExtensions: {1.3.6.1.4.1.57264.1.5: evil/*}")).To(failWith("extension mismatch"))
		Expect(trust("additionalExtensions: {colour: red}")).To(failWith("invalid certificate extension colour"))
	})

	It("accepts an expired certificate only for what the log saw in time", func() {
		authority := signing.NewAuthority()
		signer := authority.Issue(signing.Claims{Email: alice, Expires: time.Now().Add(-10 * time.Minute)})
		logged := fmt.Sprintf("certificates: {certChain: %q, ctlog: {ignoreSCT: true}}", authority.Root())
		signer.Log = instance
		app.Attach(sign(signer, app))
		Expect(with(logged)).To(failWith("certificate"))
		signer.At = time.Now().Add(-20 * time.Minute)
		app.Attach(sign(signer, app))
		Expect(with(logged)).To(pass())
		Expect(with(chain(authority))).To(failWith("certificate"))
	})

	It("checks a lone cert's key and dates", func() {
		cert := func(s signing.Signer) string {
			return fmt.Sprintf("certificates: {cert: %q, %s}", s.Certificate(), offline)
		}
		authority := signing.NewAuthority()
		current := authority.Issue(signing.Claims{Email: alice})
		expired := authority.Issue(signing.Claims{Email: alice, Expires: time.Now().Add(-time.Hour)})
		app.Attach(sign(current, app))
		app.Attach(sign(signing.Signer{Key: expired.Key, Hash: expired.Hash}, app))
		Expect(with(cert(current))).To(pass())
		Expect(with(cert(expired))).To(failWith("certificate expired"))
		Expect(with(cert(authority.Issue(signing.Claims{Email: alice})))).To(HavePrefix("fail"))
	})

	It("checks an SCT against ctlog.pubkey", func() {
		authority, log := signing.NewAuthority(), signing.NewKey()
		authority.CTLog = &log
		signer := authority.Issue(signing.Claims{Email: alice})
		signer.Log = instance
		app.Attach(sign(signer, app))
		const attestor = "certificates: {certChain: %q, ctlog: {pubkey: %q}}"
		Expect(with(fmt.Sprintf(attestor, authority.Root(), log.PublicKey()))).To(pass())
		Expect(with(fmt.Sprintf(attestor, authority.Root(), signing.NewKey().PublicKey()))).To(failWith("SCT"))
	})

	It("checks a timestamp against tsaCertChain", func() {
		signer := signing.NewKey()
		signer.Timestamper = instance
		app.Attach(sign(signer, app))
		const attestor = "keys: {publicKeys: %q, rekor: {ignoreTlog: true}, ctlog: {tsaCertChain: %q}}"
		Expect(with(fmt.Sprintf(attestor, signer.PublicKey(), instance.TimestampChain()))).To(pass())
		Expect(with(fmt.Sprintf(attestor, signer.PublicKey(), signing.NewSigstore().TimestampChain()))).
			To(failWith("timestamp"))
	})

	It("looks for signatures in another repository", func() {
		signer := signing.NewKey()
		elsewhere := app.CopyTo("signatures:v1")
		elsewhere.Attach(sign(signer, app))
		Expect(with(key(signer))).To(HavePrefix("fail"))
		Expect(with(key(signer) + ", repository: " + elsewhere.Repository)).To(pass())
	})

	It("takes the instance's root from a TUF mirror", func() {
		app.Attach(sign(instance.Identity(alice, issuer), app))
		mirror, root := instance.ServeTUF()
		options.TrustedRoot, options.TUF = nil, sigstore.TUF{Mirror: mirror, Root: root}
		restart()
		Expect(with(aliceKeyless)).To(pass())

		_, options.TUF.Root = instance.ServeTUF()
		restart()
		Expect(with(aliceKeyless)).To(errorWith("failed to get the Sigstore trusted root"))
	})
}, Entry(nil, "Cosign"), Entry(nil, "SigstoreBundle"))

var _ = Describe("Cosign", func() {
	It("verifies RSA and Ed25519 keys, and other hashes", func() {
		rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
		Expect(err).NotTo(HaveOccurred())
		_, edKey, err := ed25519.GenerateKey(rand.Reader)
		Expect(err).NotTo(HaveOccurred())
		byRSA, byEd := signing.Signer{Key: rsaKey, Hash: crypto.SHA512}, signing.Signer{Key: edKey}
		app.Attach(byRSA.Signature(app))
		app.Attach(byEd.Signature(app))
		Expect(verify(entry(attestors(key(byEd), key(byRSA)+", signatureAlgorithm: sha512")))).To(pass())
		Expect(verify(entry(attestors(key(byRSA))))).To(HavePrefix("fail"))
	})

	It("wants an SCT by default", func() {
		app.Attach(instance.Identity(alice, issuer).Signature(app))
		Expect(verify(entry(attestors("keyless: {subject: " + alice + "}")))).To(failWith("no trusted SCT"))
	})

	Context("with a signature that is in the log", func() {
		const logAnnotation = "dev.sigstore.cosign/bundle"
		var (
			signer    signing.Signer
			signature signing.Artifact
			rule      string
		)
		BeforeEach(func() {
			signer = instance.Identity(alice, issuer)
			signature = signer.Signature(app)
			rule = entry(attestors(keyless(fmt.Sprintf("subject: %s, rekor: {url: %q}", alice, instance.ServeRekor()))))
		})

		It("searches Rekor if the entry is not attached", func() {
			delete(signature.Layers[0].Annotations, logAnnotation)
			app.Attach(signature)
			Expect(verify(rule)).To(pass())
		})

		It("refuses the entry of another signature", func() {
			signature.Layers[0].Annotations[logAnnotation] = signer.Signature(app).Layers[0].Annotations[logAnnotation]
			app.Attach(signature)
			Expect(verify(rule)).To(failWith("the transparency log entry is that of another signature"))
		})

		It("refuses an entry that was altered", func() {
			entry := signature.Layers[0].Annotations[logAnnotation]
			signature.Layers[0].Annotations[logAnnotation] = entry[:len(entry)-2] + `,"logIndex":7}}`
			app.Attach(signature)
			Expect(verify(rule)).To(failWith("the transparency log did not sign the entry"))
		})
	})

	It("looks among the referrers with cosignOCI11", func() {
		signer := signing.NewKey()
		app.Attach(signing.Artifact{
			Type: "application/vnd.dev.cosign.artifact.sig.v1+json", Layers: signer.Signature(app).Layers,
		})
		Expect(verify(entry(attestors(key(signer))))).To(failWith("no signatures found"))
		Expect(verify(entry("cosignOCI11: true", attestors(key(signer))))).To(pass())
	})

	It("asks a KMS plugin for a key, and names the plugin that is missing", func() {
		signer, dir := signing.NewKey(), GinkgoT().TempDir()
		app.Attach(signer.Signature(app))
		plugin := fmt.Sprintf("#!/bin/sh\necho '{\"publicKey\": {\"publicKeyPEM\": \"%s\"}}'\n", encode(signer.PublicKey()))
		Expect(os.WriteFile(filepath.Join(dir, "sigstore-kms-testkms"), []byte(plugin), 0o700)).To(Succeed())
		GinkgoT().Setenv("PATH", dir)
		Expect(verify(entry(attestors(`keys: {kms: "testkms://release", ` + offline + "}")))).To(pass())
		Expect(verify(entry(attestors(`keys: {kms: "awskms:///release", ` + offline + "}")))).
			To(failWith("the scheme awskms:// needs the plugin sigstore-kms-awskms"))
	})
})

var _ = It("verifies a Notary signature in a COSE envelope", func() {
	authority := signing.NewAuthority()
	app.Attach(authority.Issue(signing.Claims{}).Notary(app, signing.COSE))
	Expect(verify(entry("type: Notary", attestors(fmt.Sprintf("certificates: {cert: %q}", authority.Root()))))).To(pass())
})

var _ = DescribeTable("An attestor set in which a and b have signed, and c has not",
	func(set string, want OmegaMatcher) {
		a, b, c := signing.NewKey(), signing.NewKey(), signing.NewKey()
		app.Attach(a.Signature(app))
		app.Attach(b.Signature(app))
		both := fmt.Sprintf("keys: {publicKeys: %q, %s}", a.PublicKey()+c.PublicKey(), offline)
		Expect(verify(entry("attestors: " + os.Expand(set, func(name string) string {
			return "{" + map[string]string{"a": key(a), "b": key(b), "c": key(c), "ac": both}[name] + "}"
		})))).To(want)
	},
	Entry("wants all by default", "[entries: [$a, $c]]", failWith(".attestors[0].entries[1].keys: no matching")),
	Entry("wants every set", "[entries: [$a], entries: [$c]]", failWith(".attestors[1].entries[0].keys")),
	Entry("counts", "[{count: 2, entries: [$c, $a, $b]}]", pass()),
	Entry("counts each of several PEM keys", "[entries: [$ac]]", failWith(".entries[1].keys")),
	Entry("takes one of several PEM keys", "[{count: 1, entries: [$ac]}]", pass()),
	Entry("nests", "[entries: [$a, attestor: {count: 1, entries: [$c, $b]}]]", pass()),
	Entry("names a nested entry", "[entries: [attestor: {entries: [$c]}]]", failWith(".entries[0].attestor.entries[0].keys")),
)
