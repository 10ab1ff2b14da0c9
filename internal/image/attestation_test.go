package image_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/test/signing"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

const noCriticals = `conditions: [all: [
	{key: "{{ critical }}", operator: Equals, value: 0, message: "{{ critical }} critical in {{ image.name }}"}]]`

func attestation(fields ...string) string {
	return fmt.Sprintf("attestations: [{type: %q, %s}]", scanType, strings.Join(fields, ", "))
}

var _ = DescribeTableSubtree("An attestation", func(format string) {
	var (
		signer signing.Signer
		trust  string
	)
	BeforeEach(func() {
		authority := signing.NewAuthority()
		signer, trust = authority.Issue(signing.Claims{Email: alice}), attestors(chain(authority))
	})
	attest := func(s signing.Signer, about signing.Image, predicateType, predicate string) {
		switch format {
		case "Cosign":
			app.Attach(s.Attestation(about, predicateType, predicate))
		case "SigstoreBundle":
			app.Attach(s.Bundle(about, predicateType, predicate))
		case "Notary":
			document := about.Attach(signing.Document(predicateType, predicate))
			app.Attach(signing.Document(predicateType, predicate)).Attach(s.Notary(document, signing.JWS))
		}
	}
	clean := func() string { return verify(entry("type: "+format, attestation(trust, noCriticals))) }

	It("must be there", func() {
		attest(signer, app, "https://example.com/other", `{"critical": 0}`)
		Expect(clean()).To(failWith("image attestations verification failed, verifiedCount: 0, requiredCount: 1"))
		attest(signer, app, scanType, `{"critical": 0}`)
		Expect(clean()).To(Equal("pass: verified image attestations for " + app.Tagged()))
	})

	It("must meet the conditions, as must every other of its type", func() {
		attest(signer, app, scanType, `{"critical": 0}`)
		attest(signer, app, scanType, `{"critical": 3}`)
		Expect(clean()).To(failWith("and predicate " + scanType + ": 3 critical in app"))
	})

	It("counts for nothing, either way, if a stranger signed it", func() {
		stranger := signing.NewAuthority().Issue(signing.Claims{Email: alice})
		attest(stranger, app, scanType, `{"critical": 0, "by": "stranger"}`)
		attest(stranger, app, scanType, `{"critical": 9}`)
		Expect(clean()).To(failWith("certificate"))
		attest(signer, app, scanType, `{"critical": 0}`)
		Expect(clean()).To(pass())
	})

	It("must be about this image", func() {
		attest(signer, registry.Push("app:v0"), scanType, `{"critical": 0}`)
		Expect(clean()).To(HavePrefix("fail"))
	})

	It("is judged by validate under its name", func() {
		attest(signer, app, scanType, `{"critical": 3}`)
		const deny = `validate: {message: "{{ scan.critical }} found",
			deny: {conditions: {any: [{key: "{{ scan.critical }}", operator: GreaterThan, value: %d}]}}}`
		rule := func(limit int) string {
			return entry("type: "+format, attestation(trust, "name: scan"), fmt.Sprintf(deny, limit))
		}
		Expect(verify(rule(5))).To(Equal("pass: verifyImages validation is passed in r rule"))
		Expect(verify(rule(1))).To(Equal("fail: validation in verifyImages failed: 3 found"))
	})
}, Entry(nil, "Cosign"), Entry(nil, "SigstoreBundle"), Entry(nil, "Notary"))

var _ = Describe("An attestation", func() {
	It("is refused if its predicate was altered", func() {
		signer, payload := signing.NewKey(), regexp.MustCompile(`"payload":"[^"]*"`)
		honest := signer.Attestation(app, scanType, `{"critical": 3}`)
		forged := signing.NewKey().Attestation(app, scanType, `{"critical": 0}`)
		content := &honest.Layers[0].Content
		*content = bytes.Replace(*content, payload.Find(*content), payload.Find(forged.Layers[0].Content), 1)
		app.Attach(honest)
		Expect(verify(entry(attestation(attestors(key(signer)), noCriticals)))).
			To(failWith("accepted signatures do not match threshold"))
	})

	It("may be keyless and logged", func() {
		app.Attach(instance.Identity(alice, issuer).Attestation(app, scanType, `{"critical": 0}`))
		Expect(verify(entry(attestation(attestors(aliceKeyless), noCriticals)))).To(pass())
		Expect(verify(entry(attestation(attestors(keyless("subject: bob")))))).To(failWith("subject mismatch"))
	})

	It("is checked against a legacy key", func() {
		signer := signing.NewKey()
		signer.Log = instance
		app.Attach(signer.Attestation(app, scanType, `{}`))
		Expect(verify(entry(fmt.Sprintf("key: %q", signer.PublicKey()), attestation()))).To(pass())
		Expect(verify(entry(fmt.Sprintf("key: %q", signing.NewKey().PublicKey()), attestation()))).To(HavePrefix("fail"))
	})

	It("has its conditions evaluated anew when it comes from the cache", func(ctx SpecContext) {
		signer := signing.NewKey()
		app.Attach(signer.Attestation(app, scanType, `{"pod": "web", "request": {"object": {"metadata": {"name": "web"}}}}`))
		rules := policy("", entry(attestation(attestors(key(signer)),
			`conditions: [all: [{key: "{{ pod }}", operator: Equals, value: "{{ request.object.metadata.name }}"}]]`)))
		Expect(admit(ctx, rules, pod(app.ByDigest()), nil).verified).To(pass())

		other := pod(app.ByDigest())
		other["metadata"] = map[string]any{"name": "other"}
		Expect(admit(ctx, rules, other, nil).verified).To(failWith("attestation checks failed"))
	})
})
