// Ten steps of a Kalman filter that tracks a position and a speed.
#include <Eigen/Dense>

extern "C" double value() {
    const Eigen::Matrix2d motion{{1, 1}, {0, 1}};
    const Eigen::RowVector2d sensor{1, 0};
    Eigen::Vector2d state = Eigen::Vector2d::Zero();
    Eigen::Matrix2d covariance = Eigen::Matrix2d::Identity() * EDIT;
    for (int step = 0; step < 10; ++step) {
        state = motion * state;
        covariance = motion * covariance * motion.transpose();
        const Eigen::Vector2d gain = covariance * sensor.transpose() / (sensor * covariance * sensor.transpose() + 1);
        state += gain * (step * step - sensor * state);
        covariance -= gain * sensor * covariance;
    }
    return state.norm();
}
