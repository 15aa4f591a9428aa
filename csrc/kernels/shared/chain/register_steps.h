/* The steps of LW_PASS_REGISTERS, all but LW_END. The tier defines
 *   STEP(code, statements)   as a case of a switch, or by way of threaded_steps.h;
 *   LOAD(type), STORE(type)  to move its block of values from or to the step's data;
 *   EACH(expression)         to replace each vector `x` of the block;
 *   DATA(type)               the operand for `x`, and VALUE, the step's value as a plain float;
 *   QUANTIZE                 the statements of LW_QUANTIZE_SCALAR;
 *   CONDITION                the mask from the next step's data;
 * and the v_ operations of its vector.h. `vl` is in scope. */

#define BOTH_FORMS(code, expression)                                                                                   \
    STEP(code, EACH(expression(DATA(LW_F32))))                                                                         \
    STEP(code##_SCALAR, EACH(expression(SCALAR)))
#define EVERY_TYPE(action)                                                                                             \
    STEP(LW_##action##_F32, action(LW_F32))                                                                            \
    STEP(LW_##action##_F16, action(LW_F16))                                                                            \
    STEP(LW_##action##_I8, action(LW_I8))                                                                              \
    STEP(LW_##action##_U8, action(LW_U8))                                                                              \
    STEP(LW_##action##_BF16, action(LW_BF16))                                                                          \
    STEP(LW_##action##_I16, action(LW_I16))                                                                            \
    STEP(LW_##action##_U16, action(LW_U16))                                                                            \
    STEP(LW_##action##_I32, action(LW_I32))                                                                            \
    STEP(LW_##action##_BOOL, action(LW_BOOL))

#define SCALAR v_scalar(VALUE)
#define PRODUCT(b) v_mul(x, b, vl)
#define QUOTIENT(b) v_div(x, b, vl)
#define SLOPED(b) v_mul_where(v_lt(x, v_scalar(0), vl), x, b, vl)
#define IS_EQ(b) v_one_where(v_eq(x, b, vl), vl)
#define IS_NE(b) v_one_where(v_ne(x, b, vl), vl)
#define IS_LT(b) v_one_where(v_lt(x, b, vl), vl)
#define IS_LE(b) v_one_where(v_le(x, b, vl), vl)
#define IS_GT(b) v_one_where(v_gt(x, b, vl), vl)
#define IS_GE(b) v_one_where(v_ge(x, b, vl), vl)

// clang-format off
EVERY_TYPE(LOAD)
EVERY_TYPE(STORE)
STEP(LW_LOAD_SCALAR, EACH(v_splat(VALUE, vl)))
STEP(LW_ADD_SCALED_F32, EACH(v_add_scaled(x, VALUE, DATA(LW_F32), vl)))
STEP(LW_ADD_SCALED_F16, EACH(v_add_scaled(x, VALUE, DATA(LW_F16), vl)))
STEP(LW_ADD_SCALED_I8, EACH(v_add_scaled(x, VALUE, DATA(LW_I8), vl)))
STEP(LW_ADD_SCALED_U8, EACH(v_add_scaled(x, VALUE, DATA(LW_U8), vl)))
STEP(LW_ADD_SCALAR, EACH(v_add(x, SCALAR, vl)))
STEP(LW_SUB_SCALAR, EACH(v_sub(x, SCALAR, vl)))
STEP(LW_MUL_F16, EACH(PRODUCT(DATA(LW_F16))))
BOTH_FORMS(LW_MUL, PRODUCT)
BOTH_FORMS(LW_DIV, QUOTIENT)
STEP(LW_QUANTIZE_SCALAR, QUANTIZE)
STEP(LW_RSUB, EACH(v_sub(DATA(LW_F32), x, vl)))
STEP(LW_RSUB_SCALAR, EACH(v_rsub(x, SCALAR, vl)))
STEP(LW_RDIV, EACH(v_div(DATA(LW_F32), x, vl)))
STEP(LW_RDIV_SCALAR, EACH(v_rdiv(x, SCALAR, vl)))
STEP(LW_MAX_F16, EACH(v_max_or_nan(x, DATA(LW_F16), vl)))
STEP(LW_MAX, EACH(v_max_or_nan(x, DATA(LW_F32), vl)))
STEP(LW_MAX_SCALAR, EACH(v_at_least(x, VALUE, vl)))
STEP(LW_MIN_F16, EACH(v_min_or_nan(x, DATA(LW_F16), vl)))
STEP(LW_MIN, EACH(v_min_or_nan(x, DATA(LW_F32), vl)))
STEP(LW_MIN_SCALAR, EACH(v_at_most(x, VALUE, vl)))
BOTH_FORMS(LW_PRELU, SLOPED)
BOTH_FORMS(LW_EQ, IS_EQ)
BOTH_FORMS(LW_NE, IS_NE)
BOTH_FORMS(LW_LT, IS_LT)
BOTH_FORMS(LW_LE, IS_LE)
BOTH_FORMS(LW_GT, IS_GT)
BOTH_FORMS(LW_GE, IS_GE)
STEP(LW_SELECT, EACH(v_select(CONDITION, x, DATA(LW_F32), vl)) step++;)
STEP(LW_SELECT_SCALAR, EACH(v_select(CONDITION, x, v_splat(VALUE, vl), vl)) step++;)
STEP(LW_ABS, EACH(v_abs(x, vl)))
STEP(LW_SQUARE, EACH(v_mul(x, x, vl)))
STEP(LW_SQRT, EACH(v_sqrt(x, vl)))
STEP(LW_ROUND, EACH(v_round(x, vl)))
// clang-format on
