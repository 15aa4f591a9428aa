/* Written by tools/derive_polynomials.py. Coefficients start at the lowest power. */
#pragma once
// clang-format off

/* (e^r - 1) / r for |r| <= ln(2) / 2; error 1.4e-08. */
static const float EXPM1_RATIO[] = {
    1.0F,
    0.49999997F,
    0.16666546F,
    0.041667435F,
    0.008366259F,
    0.0013870646F,
};

/* 2^r for |r| <= 1 / 2; error 9.3e-08. */
static const float EXP2[] = {
    1.0F,
    0.693147F,
    0.24022247F,
    0.055507112F,
    0.009671294F,
    0.0013269407F,
};

/* ln(1 + f) / f for 1 / 2 <= (1 + f)^2 <= 2; error 4.2e-09. */
static const float LOG1P_RATIO[] = {
    1.0F,
    -0.49999988F,
    0.33333325F,
    -0.2500161F,
    0.20002013F,
    -0.1660843F,
    0.14180596F,
    -0.132475F,
    0.12914729F,
    -0.0762317F,
};

/* ln(1 + e) / e for 0 <= e <= 1; error 5.3e-09. */
static const float SOFTPLUS_RATIO[] = {
    1.0F,
    -0.4999993F,
    0.33330464F,
    -0.24958019F,
    0.19692102F,
    -0.1534488F,
    0.10661128F,
    -0.05745723F,
    0.020086242F,
    -0.0032904686F,
};

/* log2(erfc(a / sqrt(2)) / 2) for a >= 0; error 2.3e-08. */
static const float GELU_TAIL[] = {
    -1.0F,
    -1.151107F,
    -0.4591878F,
    -0.052572187F,
    0.0071910643F,
    -0.00024651602F,
    -0.00013650599F,
    2.8118557e-05F,
    -1.8345667e-06F,
};
static const float GELU_TAIL_END = 10.500977F;

/* ln(erfc(a)) / a for 0 <= a <= 4; error 5.2e-08. */
static const float ERF_EXPONENT[] = {
    -1.1283792F,
    -0.63661426F,
    -0.10285421F,
    0.019574583F,
    -0.000962971F,
    -4.1297077e-05F,
    -0.0007063222F,
    0.0005065489F,
    -0.00014332865F,
    1.513731e-05F,
};
